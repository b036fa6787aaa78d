/* A command-line flag for each key of TENURE_OPTIONS, as a child of a subcommand's argp parser. */
#ifndef TENURE_CLI_OPTION_FLAGS_H
#define TENURE_CLI_OPTION_FLAGS_H

#include <argp.h>

/* Returns the children for a struct argp. Their input is a char **, at first pointing to NULL, in
 * which the flags pile up in the syntax of TENURE_OPTIONS. The keys in `withheld`, split by spaces,
 * get no flag. */
const struct argp_child *option_flags_children(const char *withheld);

/* Adds key=value pairs to such a string, after those that they override. */
void option_flags_append(char **options, const char *pairs);

/* Sets a key to a path, quoted as need be. */
void option_flags_append_path(char **options, const char *key, const char *path);

/* Reads the value of any subcommand's numeric flag, or ends the program. */
size_t flag_number(struct argp_state *state, const char *name, const char *value, size_t minimum,
                   size_t maximum);

struct flag_choice {
    const char *word; /* NULL at the end of a list */
    unsigned value;
};

/* Likewise for a flag whose value is one of some words. */
unsigned flag_choose(struct argp_state *state, const char *name, const char *value,
                     const struct flag_choice choices[]);

#endif

/* A command-line flag for each key of TENURE_OPTIONS, as a child of a subcommand's argp parser. */
#ifndef TENURE_CLI_OPTION_FLAGS_H
#define TENURE_CLI_OPTION_FLAGS_H

#include <argp.h>

enum mode_flag { WITHOUT_MODE_FLAG, WITH_MODE_FLAG };

/* Returns the children for a struct argp. Their input is a char **, at first pointing to NULL, in
 * which the flags pile up in the syntax of TENURE_OPTIONS. */
const struct argp_child *option_flags_children(enum mode_flag mode_flag);

/* Adds key=value pairs to such a string, after those that they override. */
void option_flags_append(char **options, const char *pairs);

#endif

#include "cli/option_flags.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/options.h"
#include "cli/support.h"

/* Above the keys of any subcommand, and unprintable, so that no flag gets a short form. */
enum { FIRST_KEY = 0x1000 };

static const char *const value_names[] = {
    [OPTION_MODE] = "MODE", [OPTION_SWITCH] = "0|1", [OPTION_COUNT] = "N",
    [OPTION_SIZE] = "SIZE", [OPTION_PATH] = "FILE",
};

static int spec_count(void) {
    int count = 0;
    while (option_specs[count].key) count++;
    return count;
}

static char *flag_name(const struct option_spec *spec) {
    char *name = allocated(strdup(spec->key));
    for (char *underscore = name; (underscore = strchr(underscore, '_'));) *underscore = '-';
    return name;
}

void option_flags_append(char **options, const char *pairs) {
    char *earlier = *options;
    *options = earlier ? formatted("%s:%s", earlier, pairs) : formatted("%s", pairs);
    free(earlier);
}

/* The command, or a process that it starts, may change directory before it opens the file. */
static char *absolute_path(const char *path) {
    if (*path == '/') return formatted("%s", path);
    char *directory = get_current_dir_name();
    if (!directory) err(EXIT_TROUBLE, "cannot find the current directory");
    char *absolute = formatted("%s/%s", directory, path);
    free(directory);
    return absolute;
}

/* Returns NULL for a value that the syntax, which has no escapes, cannot hold. */
static const char *quote_for(const char *value) {
    if (!strpbrk(value, ":,\n \t\r")) return "";
    if (!strchr(value, '"')) return "\"";
    return strchr(value, '\'') ? NULL : "'";
}

static error_t parse_flag(int key, char *argument, struct argp_state *state) {
    if (key < FIRST_KEY || key >= FIRST_KEY + spec_count()) return ARGP_ERR_UNKNOWN;
    const struct option_spec *spec = &option_specs[key - FIRST_KEY];
    const char *given = argument ? argument : "1";
    char *value =
        spec->type == OPTION_PATH && *given ? absolute_path(given) : formatted("%s", given);
    char *name = flag_name(spec);
    const char *quote = quote_for(value);
    struct options trial;
    if (!options_set(&trial, spec, value, strlen(value)))
        argp_error(state, "bad value '%s' for --%s: expected %s", given, name, spec->expected);
    if (!quote)
        argp_error(state, "--%s cannot hold both kinds of quote as well as ':', ',' or a space",
                   name);
    char *pair = formatted("%s=%s%s%s", spec->key, quote, value, quote);
    option_flags_append(state->input, pair);
    free(pair);
    free(name);
    free(value);
    return 0;
}

const struct argp_child *option_flags_children(enum mode_flag mode_flag) {
    static struct argp parser = {.parser = parse_flag};
    static const struct argp_child children[] = {
        {.argp = &parser, .header = "Options of the library, as in TENURE_OPTIONS:", .group = 1},
        {0},
    };
    struct argp_option *flag = allocated(calloc((size_t)spec_count() + 1, sizeof *flag));
    parser.options = flag;
    for (const struct option_spec *spec = option_specs; spec->key; spec++) {
        if (spec->type == OPTION_MODE && mode_flag == WITHOUT_MODE_FLAG) continue;
        *flag++ = (struct argp_option){
            .name = flag_name(spec),
            .key = FIRST_KEY + (int)(spec - option_specs),
            .arg = value_names[spec->type],
            .flags = spec->type == OPTION_SWITCH ? OPTION_ARG_OPTIONAL : 0,
            .doc = spec->help,
        };
    }
    return children;
}

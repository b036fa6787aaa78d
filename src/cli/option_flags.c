#include "cli/option_flags.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/options.h"
#include "base/text.h"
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

static void append_pair(char **options, const char *key, const char *value) {
    const char *quote = quote_for(value);
    if (!quote)
        errx(EXIT_TROUBLE, "%s cannot hold both kinds of quote as well as ':', ',' or a space",
             key);
    char *pair = formatted("%s=%s%s%s", key, quote, value, quote);
    option_flags_append(options, pair);
    free(pair);
}

void option_flags_append_path(char **options, const char *key, const char *path) {
    char *absolute = absolute_path(path);
    append_pair(options, key, absolute);
    free(absolute);
}

size_t flag_number(struct argp_state *state, const char *name, const char *value, size_t minimum,
                   size_t maximum) {
    uint64_t number = 0;
    const char *end = value;
    if (!text_read_number(&end, 10, &number) || *end || number < minimum || number > maximum)
        argp_error(state, "bad value '%s' for --%s: expected a number from %zu to %zu", value, name,
                   minimum, maximum);
    return number;
}

unsigned flag_choose(struct argp_state *state, const char *name, const char *value,
                     const struct flag_choice choices[]) {
    for (const struct flag_choice *choice = choices; choice->word; choice++)
        if (strcmp(value, choice->word) == 0) return choice->value;
    char *expected = formatted("%s", choices->word);
    while ((++choices)->word) {
        char *earlier = expected;
        expected = formatted("%s%s%s", earlier, choices[1].word ? ", " : " or ", choices->word);
        free(earlier);
    }
    argp_error(state, "bad value '%s' for --%s: expected %s", value, name, expected);
    free(expected);
    return 0;
}

static error_t parse_flag(int key, char *argument, struct argp_state *state) {
    if (key < FIRST_KEY || key >= FIRST_KEY + spec_count()) return ARGP_ERR_UNKNOWN;
    const struct option_spec *spec = &option_specs[key - FIRST_KEY];
    const char *given = argument ? argument : "1";
    char *value =
        spec->type == OPTION_PATH && *given ? absolute_path(given) : formatted("%s", given);
    char *name = flag_name(spec);
    struct options trial;
    if (!options_set(&trial, spec, value, strlen(value)))
        argp_error(state, "bad value '%s' for --%s: expected %s", given, name, spec->expected);
    append_pair(state->input, spec->key, value);
    free(name);
    free(value);
    return 0;
}

static bool has_word(const char *list, const char *word) {
    size_t length = strlen(word);
    for (const char *at = list; (at = strstr(at, word)); at += length)
        if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' ')) return true;
    return false;
}

const struct argp_child *option_flags_children(const char *withheld) {
    static struct argp parser = {.parser = parse_flag};
    static const struct argp_child children[] = {
        {.argp = &parser, .header = "Options of the library, as in TENURE_OPTIONS:", .group = 1},
        {0},
    };
    struct argp_option *flag = allocated(calloc((size_t)spec_count() + 1, sizeof *flag));
    parser.options = flag;
    for (const struct option_spec *spec = option_specs; spec->key; spec++) {
        if (has_word(withheld, spec->key)) continue;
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

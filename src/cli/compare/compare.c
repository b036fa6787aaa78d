/* tenure compare: turns the arguments into a comparison, and reports on it. */
#include <err.h>
#include <gnu/lib-names.h>
#include <stdlib.h>
#include <string.h>

#include "cli/compare/comparison.h"
#include "cli/compare/report.h"
#include "cli/compare/streams.h"
#include "cli/library.h"
#include "cli/option_flags.h"
#include "cli/subcommands.h"
#include "cli/support.h"

enum { DEFAULT_RUNS = 7 };

enum {
    KEY_RUNS = 'n',
    KEY_COLLECT = 'c',
    KEY_WITH = 0x100,
    KEY_COMPACT,
    KEY_COLUMNS,
    KEY_JSON,
    KEY_IGNORE_OUTPUT
};

static const char jemalloc_library[] = "libjemalloc.so.2";

/* The columns on offer: these, then those of --with. */
enum { GLIBC, JEMALLOC, TENURE, TENURE_COLLECT, TENURE_COMPACT, BUILT_IN_COUNT };

struct request {
    struct comparison comparison;
    struct column offered[COMPARISON_MAX_COLUMNS];
    size_t offered_count;
    bool is_left_out[COMPARISON_MAX_COLUMNS]; /* unless --columns names it */
    char *chosen_names;
    char *options;
    const char *json_path;
};

static struct column *find_column(struct column *columns, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(columns[i].name, name) == 0) return &columns[i];
    return NULL;
}

static void parse_with(struct request *request, char *argument, struct argp_state *state) {
    size_t name_length = strcspn(argument, "=,");
    if (!name_length || argument[name_length] != '=' || !argument[name_length + 1])
        argp_error(state, "bad value '%s' for --with: expected NAME=LIBRARY", argument);
    const char *name = strsep(&argument, "="), *library = argument;
    /* An absolute path still holds after the command has changed directory. */
    if (strchr(argument, '/') && !(library = realpath(argument, NULL)))
        err(EXIT_TROUBLE, "cannot use %s", argument);
    struct column *column = find_column(request->offered, request->offered_count, name);
    if (!column && request->offered_count == COMPARISON_MAX_COLUMNS)
        errx(EXIT_TROUBLE, "too many columns: the most is %d", COMPARISON_MAX_COLUMNS);
    if (!column) column = &request->offered[request->offered_count++];
    column->name = name;
    column->library = library;
}

static error_t parse_argument(int key, char *argument, struct argp_state *state) {
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->options;
        return 0;
    case KEY_RUNS:
        request->comparison.runs = flag_number(state, "runs", argument, 1, COMPARISON_MAX_RUNS);
        return 0;
    case KEY_WITH:
        parse_with(request, argument, state);
        return 0;
    case KEY_COLLECT:
        request->is_left_out[TENURE_COLLECT] = false;
        return 0;
    case KEY_COMPACT:
        request->is_left_out[TENURE_COMPACT] = false;
        return 0;
    case KEY_COLUMNS:
        request->chosen_names = argument;
        return 0;
    case KEY_JSON:
        request->json_path = argument;
        return 0;
    case KEY_IGNORE_OUTPUT:
        request->comparison.ignore_output = true;
        return 0;
    default:
        return command_parse(&request->comparison.command, key, state);
    }
}

static void add_column(struct request *request, struct column column) {
    struct comparison *comparison = &request->comparison;
    if (find_column(comparison->columns, comparison->column_count, column.name))
        errx(EXIT_TROUBLE, "--columns names '%s' twice", column.name);
    if (!column.library) column.library = library_find_tenure();
    if (!proof_library_serves_malloc(column.library)) {
        if (column.library != jemalloc_library)
            errx(EXIT_TROUBLE, "%s cannot be loaded, or does not define malloc", column.library);
        warnx("jemalloc is not installed; on Debian or Ubuntu: sudo apt install libjemalloc2");
        if (request->chosen_names) exit(EXIT_TROUBLE);
        return;
    }
    /* Every column gets the flags, since --with may name another build of Tenure. */
    char *options = NULL;
    if (request->options) option_flags_append(&options, request->options);
    if (column.options) option_flags_append(&options, column.options);
    column.options = options;
    comparison->columns[comparison->column_count++] = column;
}

static void choose_columns(struct request *request) {
    for (char *names = request->chosen_names; names;) {
        const char *name = strsep(&names, ",");
        struct column *column = find_column(request->offered, request->offered_count, name);
        if (!column)
            errx(EXIT_TROUBLE,
                 "unknown column '%s': expected glibc, jemalloc, tenure, "
                 "tenure-collect, tenure-compact or a name from --with",
                 name);
        add_column(request, *column);
    }
    for (size_t i = 0; !request->chosen_names && i < request->offered_count; i++)
        if (!request->is_left_out[i]) add_column(request, request->offered[i]);
}

int compare_main(int argc, char **argv) {
    static const struct argp_option flags[] = {
        {"runs", KEY_RUNS, "N", .doc = "timed runs under each allocator (default 7)"},
        {"collect", KEY_COLLECT, .doc = "add the column tenure-collect, for mode=collect"},
        {"compact", KEY_COMPACT, .doc = "add the column tenure-compact, for compact=1"},
        {"with", KEY_WITH, "NAME=LIBRARY", .doc = "add a column, or change the library of one"},
        {"columns", KEY_COLUMNS, "NAME,...",
         .doc = "run just these columns; ratios are to the first"},
        {"json", KEY_JSON, "FILE", .doc = "also write JSON; with -, print it instead of the text"},
        {"ignore-output", KEY_IGNORE_OUTPUT, .doc = "let the command's output vary between runs"},
        {0},
    };
    const struct argp parser = {
        .options = flags,
        .parser = parse_argument,
        .args_doc = "[--] COMMAND [ARGUMENT...]",
        .doc =
            "Measure a command under glibc, jemalloc and Tenure, in turns, after a warm-up."
            "\vThe status is 1 if a run failed, printed something different or got another malloc.",
        .children = option_flags_children("mode compact"),
    };
    static struct request request = {
        .comparison.runs = DEFAULT_RUNS,
        .offered_count = BUILT_IN_COUNT,
        .is_left_out = {[TENURE_COLLECT] = true, [TENURE_COMPACT] = true},
        .offered =
            {
                /* Preloaded like the others, to displace an allocator that the program links. */
                [GLIBC] = {.name = "glibc", .library = LIBC_SO},
                [JEMALLOC] = {.name = "jemalloc", .library = jemalloc_library},
                [TENURE] = {.name = "tenure", .options = "mode=manual"},
                [TENURE_COLLECT] = {.name = "tenure-collect", .options = "mode=collect"},
                [TENURE_COMPACT] = {.name = "tenure-compact",
                                    .options = "mode=manual:compact=1",
                                    .compacts = true},
            },
    };
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &request)) return EXIT_TROUBLE;

    struct comparison *comparison = &request.comparison;
    streams_prepare_input();
    choose_columns(&request);
    FILE *json = request.json_path ? output_open(request.json_path) : NULL;
    comparison_measure(comparison);
    if (json != stdout) report_text(comparison, stdout);
    if (json) report_json(comparison, json);
    if (json && json != stdout) output_close(json, request.json_path);
    output_close(stdout, "standard output");

    for (size_t i = 0; i < comparison->column_count; i++)
        if (!column_is_sound(&comparison->columns[i])) return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

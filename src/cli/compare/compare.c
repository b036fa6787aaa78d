/* tenure compare: turns the arguments into a comparison, and reports on it. */
#include <err.h>
#include <gnu/lib-names.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/compare/comparison.h"
#include "cli/compare/report.h"
#include "cli/compare/streams.h"
#include "cli/library.h"
#include "cli/option_flags.h"
#include "cli/subcommands.h"
#include "cli/support.h"

enum { DEFAULT_RUNS = 7, DEFAULT_SETTLE_SECONDS = 10, DEFAULT_TIMEOUT_SECONDS = 60 };

/* For a process to obey SIGTERM, unless --timeout is less. */
enum { GRACE_SECONDS = 10 };

enum {
    KEY_RUNS = 'n',
    KEY_COLLECT = 'c',
    KEY_WITH = 0x100,
    KEY_COMPACT,
    KEY_COLUMNS,
    KEY_JSON,
    KEY_HTML,
    KEY_IGNORE_OUTPUT,
    KEY_ENV,
    KEY_METRIC,
    KEY_LOAD,
    KEY_READY,
    KEY_SETTLE,
    KEY_TIMEOUT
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
    const char *json_path, *html_path;
    const char *server_flag; /* one that was given, and needs --load */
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
    size_t earlier_count = request->offered_count;
    struct column *column = find_column(request->offered, earlier_count, name);
    if (!column && request->offered_count == COMPARISON_MAX_COLUMNS)
        errx(EXIT_TROUBLE, "too many columns: the most is %d", COMPARISON_MAX_COLUMNS);
    if (!column) column = &request->offered[request->offered_count++];
    const struct column *model = find_column(request->offered, earlier_count, library);
    if (model) *column = *model;
    if (!model) column->library = library;
    column->name = name;
}

/* The library would pass over it, and the column would measure something else. */
static void refuse_option(const char *complaint) {
    errx(EXIT_TROUBLE, "TENURE_OPTIONS: %s", complaint);
}

static void check_options(const char *text) {
    if (text) options_parse(&(struct options){0}, text, refuse_option);
}

static void parse_variable(struct comparison *comparison, char *argument,
                           struct argp_state *state) {
    char *equals = strchr(argument, '=');
    char *colon = equals ? memrchr(argument, ':', (size_t)(equals - argument)) : NULL;
    if (!colon || colon == argument || colon + 1 == equals) {
        argp_error(state, "bad value '%s' for --env: expected COLUMN:NAME=VALUE", argument);
        return;
    }
    *colon = *equals = '\0';
    if (strcmp(colon + 1, "TENURE_OPTIONS") == 0) check_options(equals + 1);
    APPEND(comparison->variables, comparison->variable_count,
           (struct variable){argument, colon + 1, equals + 1});
}

static void parse_metric(struct comparison *comparison, const char *argument,
                         struct argp_state *state) {
    if (comparison->metric_count == MAX_METRICS)
        errx(EXIT_TROUBLE, "too many metrics: the most is %d", MAX_METRICS);
    struct metric *metric = &comparison->metrics[comparison->metric_count++];
    metric_parse(metric, argument, state);
    for (const struct metric *other = comparison->metrics; other < metric; other++)
        if (strcmp(other->name, metric->name) == 0)
            argp_error(state, "--metric names '%s' twice", metric->name);
}

static double parse_seconds(const char *flag, const char *argument, double least,
                            struct argp_state *state) {
    enum { MOST = 7 * 24 * 60 * 60 };
    char *end;
    double seconds = strtod(argument, &end);
    if (end == argument || end[*end == 's'] || !(seconds >= least && seconds <= MOST))
        argp_error(state, "bad value '%s' for %s: expected seconds, from %g to %d", argument, flag,
                   least, MOST);
    return seconds;
}

static char *parse_script(const char *flag, char *argument, struct argp_state *state) {
    if (!argument[strspn(argument, " \t\r\n")]) argp_error(state, "%s needs a command", flag);
    return argument;
}

static error_t parse_service(struct request *request, int key, char *argument,
                             struct argp_state *state) {
    struct service *service = &request->comparison.service;
    switch (key) {
    case KEY_LOAD:
        service->load = parse_script("--load", argument, state);
        return 0;
    case KEY_READY:
        service->ready = parse_script(request->server_flag = "--ready", argument, state);
        return 0;
    case KEY_SETTLE:
        request->server_flag = "--settle";
        service->settle_seconds = parse_seconds("--settle", argument, 0, state);
        return 0;
    case KEY_TIMEOUT:
        request->server_flag = "--timeout";
        service->timeout_seconds = parse_seconds("--timeout", argument, 0.1, state);
        return 0;
    case ARGP_KEY_SUCCESS:
        if (request->server_flag && !service->load)
            argp_error(state, "%s is for a server, and needs --load", request->server_flag);
        return 0;
    default:
        return command_parse(&request->comparison.command, key, state);
    }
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
    case KEY_HTML:
        request->html_path = argument;
        return 0;
    case KEY_ENV:
        parse_variable(&request->comparison, argument, state);
        return 0;
    case KEY_METRIC:
        parse_metric(&request->comparison, argument, state);
        return 0;
    default:
        return parse_service(request, key, argument, state);
    }
}

/* An allocator may pass over a setting that it does not know, with a word that nobody would see. */
static bool serves_malloc(const struct comparison *comparison, const struct column *column) {
    bool has_variables = false;
    for (size_t i = 0; i < comparison->variable_count; i++)
        has_variables |= strcmp(comparison->variables[i].column, column->name) == 0;
    struct environment environment = column_environment(comparison, column);
    char *remark;
    bool serves = proof_library_serves_malloc(column->library, &environment, &remark);
    if (has_variables && *remark) warnx("with the --env of %s: %s", column->name, remark);
    free(remark);
    environment_free(&environment);
    return serves;
}

static void add_column(struct request *request, struct column column) {
    struct comparison *comparison = &request->comparison;
    if (find_column(comparison->columns, comparison->column_count, column.name))
        errx(EXIT_TROUBLE, "--columns names '%s' twice", column.name);
    column.is_tenure = !column.library;
    if (column.is_tenure) column.library = library_find_tenure();
    if (!serves_malloc(comparison, &column)) {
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
    struct comparison *comparison = &request->comparison;
    for (size_t i = 0; i < comparison->variable_count; i++) {
        const char *name = comparison->variables[i].column;
        if (!find_column(comparison->columns, comparison->column_count, name))
            errx(EXIT_TROUBLE, "--env names '%s', which is not among the columns to run", name);
    }
}

static void run_and_report(struct request *request) {
    struct comparison *comparison = &request->comparison;
    const char *json_path = request->json_path, *html_path = request->html_path;
    if (json_path && html_path && strcmp(json_path, html_path) == 0)
        errx(EXIT_TROUBLE, "--json and --html both name '%s'", json_path);
    /* Output with measurements in it cannot be the same twice. */
    if (comparison->service.load || comparison->metric_count) comparison->ignore_output = true;
    streams_prepare_input();
    jobs_begin(fmin(GRACE_SECONDS, comparison->service.timeout_seconds));
    choose_columns(request);
    output_check(json_path);
    output_check(html_path);
    comparison_measure(comparison);
    jobs_finish();

    FILE *json = json_path ? output_open(json_path) : NULL;
    FILE *html = html_path ? output_open(html_path) : NULL;
    bool prints_json = json == stdout, prints_html = html == stdout;
    /* The files come first, since a reader that leaves early ends the program. */
    if (json && !prints_json) {
        report_json(comparison, json);
        output_close(json, json_path);
    }
    if (html && !prints_html) {
        report_html(comparison, html);
        output_close(html, html_path);
    }
    (prints_json ? report_json : prints_html ? report_html : report_text)(comparison, stdout);
    output_close(stdout, "standard output");
}

int compare_main(int argc, char **argv) {
    static const struct argp_option flags[] = {
        {"runs", KEY_RUNS, "N", .doc = "timed runs under each allocator (default 7)"},
        {"collect", KEY_COLLECT, .doc = "add the column tenure-collect, for mode=collect"},
        {"compact", KEY_COMPACT, .doc = "add the column tenure-compact, for compact=1"},
        {"with", KEY_WITH, "NAME=LIBRARY",
         .doc = "add a column, or change the library of one; LIBRARY may be a column to copy"},
        {"env", KEY_ENV, "COLUMN:NAME=VALUE", .doc = "set a variable in one column"},
        {"columns", KEY_COLUMNS, "NAME,...",
         .doc = "run just these columns; ratios are to the first"},
        {"json", KEY_JSON, "FILE", .doc = "also write JSON; with -, print it instead of the text"},
        {"html", KEY_HTML, "FILE", .doc = "also draw memory over time, and each figure's spread"},
        {"metric", KEY_METRIC, "NAME=REGEX",
         .doc = "take a figure from the last match in the output; NAME:lower or NAME:higher says "
                "which is better"},
        {"load", KEY_LOAD, "COMMAND", .doc = "measure a server under this shell command"},
        {"ready", KEY_READY, "COMMAND",
         .doc = "start the load once this succeeds (default: once the server listens or idles)"},
        {"settle", KEY_SETTLE, "SECONDS", .doc = "let the server idle after the load (default 10)"},
        {"timeout", KEY_TIMEOUT, "SECONDS", .doc = "give up if it is not ready (default 60)"},
        {"ignore-output", KEY_IGNORE_OUTPUT, .doc = "let the command's output vary between runs"},
        {0},
    };
    const struct argp parser = {
        .options = flags,
        .parser = parse_argument,
        .args_doc = "[--] COMMAND [ARGUMENT...]\n--load=COMMAND [--] SERVER [ARGUMENT...]",
        .doc =
            "Measure a command under glibc, jemalloc and Tenure, in turns, after a warm-up."
            "\vThe status is 1 if a run failed, printed something different or got another malloc.",
        .children = option_flags_children("mode compact"),
    };
    static struct request request = {
        .comparison.runs = DEFAULT_RUNS,
        .comparison.service = {.settle_seconds = DEFAULT_SETTLE_SECONDS,
                               .timeout_seconds = DEFAULT_TIMEOUT_SECONDS},
        .offered_count = BUILT_IN_COUNT,
        .is_left_out = {[TENURE_COLLECT] = true, [TENURE_COMPACT] = true},
        .offered =
            {
                /* Preloaded like the others, to displace an allocator that the program links. */
                [GLIBC] = {.name = "glibc", .library = LIBC_SO},
                [JEMALLOC] = {.name = "jemalloc", .library = jemalloc_library},
                [TENURE] = {.name = "tenure", .options = "mode=manual"},
                [TENURE_COLLECT] = {.name = "tenure-collect", .options = "mode=collect"},
                [TENURE_COMPACT] = {.name = "tenure-compact", .options = "mode=manual:compact=1"},
            },
    };
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &request)) return EXIT_TROUBLE;

    check_options(getenv("TENURE_OPTIONS"));
    run_and_report(&request);
    const struct comparison *comparison = &request.comparison;
    for (size_t i = 0; i < comparison->column_count; i++)
        if (!column_is_sound(&comparison->columns[i])) return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

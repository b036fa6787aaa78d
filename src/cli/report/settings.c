#include "cli/report/settings.h"

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/findings/wrappers.h"
#include "cli/option_flags.h"
#include "cli/report/regressions.h"
#include "cli/report/words.h"
#include "cli/support.h"
#include "cli/symbols/fetching.h"

/* The depth is valgrind's. Leaks are what a reader came for; the other lists need only a head. */
enum { DEFAULT_DEPTH = 12, DEFAULT_TOP_LEAKS = 25, DEFAULT_TOP_OTHERS = 3 };

enum {
    KEY_QUIET = 'q',
    KEY_VERBOSE = 'v',
    KEY_OUTPUT = 0x200, /* plus an enum output */
    KEY_NUM_CALLERS = KEY_OUTPUT + OUTPUT_COUNT,
    KEY_TOP,
    KEY_SUPPRESSIONS,
    KEY_ALLOC_FN,
    KEY_DEBUG_DIR,
    KEY_DEBUGINFOD,
    KEY_SHOW_KINDS,
    KEY_ERROR_KINDS,
    KEY_ERROR_EXITCODE,
    KEY_LEAK_CHECK,
    KEY_GEN_SUPPRESSIONS,
    KEY_FOLDED_WEIGHT,
    KEY_BASELINE,
    KEY_MEMCHECK_FORMAT,
};

static void read_suppressions(struct suppressions *suppressions, const char *path) {
    struct bytes file;
    if (!bytes_read_file(&file, path)) err(EXIT_TROUBLE, "cannot read %s", path);
    char *problem = suppressions_parse(suppressions, path, file.data, file.size);
    if (problem) errx(EXIT_TROUBLE, "%s", words_printable(problem));
    free(file.data);
}

static error_t parse_output(int key, char *argument, struct argp_state *state) {
    struct settings *settings = state->input;
    if (key < KEY_OUTPUT || key >= KEY_OUTPUT + OUTPUT_COUNT) return ARGP_ERR_UNKNOWN;
    if (!*argument) argp_error(state, "a file name cannot be empty");
    settings->paths[key - KEY_OUTPUT] = argument;
    return 0;
}

static unsigned parse_kinds(struct argp_state *state, const char *name, const char *value) {
    unsigned kinds;
    if (!kinds_parse(value, &kinds))
        argp_error(state, "bad value '%s' for --%s: expected %s", value, name, KINDS_EXPECTED);
    return kinds;
}

static void note_verdict_flag(struct settings *settings, const char *name, const char *value) {
    char *before = settings->verdict_flags, *word = shell_quoted(value);
    settings->verdict_flags = formatted("%s --%s=%s", before ? before : "", name, word);
    free(before);
    free(word);
}

/* The program may change its directory. */
static void note_verdict_path(struct settings *settings, const char *name, const char *path) {
    char *whole = realpath(path, NULL);
    note_verdict_flag(settings, name, whole ? whole : path);
    free(whole);
}

const struct flag_choice site_weights[] = {
    {"all", KINDS_ALL},
    {"leaked", KINDS_LEAKED},
    {"live", KINDS_LIVE},
    {"pinned", MEASURE_PINNED},
    {"peak", MEASURE_USAGE + USAGE_PEAK},
    {"allocated", MEASURE_USAGE + USAGE_ALLOCATED},
    {"temporary", MEASURE_USAGE + USAGE_TEMPORARY},
    {"mapped", MEASURE_USAGE + USAGE_MAPPED},
    {"reclaimed", MEASURE_USAGE + USAGE_RECLAIMED},
    {0},
};
_Static_assert(sizeof site_weights / sizeof *site_weights == SITE_WEIGHT_COUNT + 1, "");

static error_t parse_site_flag(int key, char *argument, struct argp_state *state) {
    struct settings *settings = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        settings->criteria.depth = DEFAULT_DEPTH;
        settings->folded_measure = KINDS_ALL;
        settings->error_kinds = KINDS_LEAKED;
        settings->top_leaks = DEFAULT_TOP_LEAKS;
        settings->top_others = DEFAULT_TOP_OTHERS;
        return 0;
    case KEY_NUM_CALLERS:
        settings->criteria.depth = flag_number(state, "num-callers", argument, 1, STACK_MAX_DEPTH);
        note_verdict_flag(settings, "num-callers", argument);
        return 0;
    case KEY_TOP: {
        size_t top = flag_number(state, "top", argument, 0, UINT32_MAX);
        settings->top_leaks = settings->top_others = top ? top : SIZE_MAX;
        return 0;
    }
    case KEY_SUPPRESSIONS:
        read_suppressions(&settings->criteria.suppressions, argument);
        note_verdict_path(settings, "suppressions", argument);
        return 0;
    case KEY_VERBOSE:
        settings->criteria.is_verbose = true;
        return 0;
    case KEY_ERROR_KINDS:
        settings->error_kinds = parse_kinds(state, "errors-for-leak-kinds", argument);
        note_verdict_flag(settings, "errors-for-leak-kinds", argument);
        return 0;
    case KEY_ERROR_EXITCODE:
        settings->error_status = (int)flag_number(state, "error-exitcode", argument, 0, UINT8_MAX);
        return 0;
    case KEY_FOLDED_WEIGHT:
        settings->folded_measure = flag_choose(state, "folded-weight", argument, site_weights);
        return 0;
    case KEY_DEBUGINFOD:
        fetching_enable();
        return 0;
    case KEY_ALLOC_FN:
        wrappers_add(argument);
        return 0;
    case KEY_DEBUG_DIR:
        if (access(argument, X_OK)) err(EXIT_TROUBLE, "cannot search %s", argument);
        elf_files_add_directory(argument);
        note_verdict_path(settings, "debug-dir", argument);
        return 0;
    default:
        return parse_output(key, argument, state);
    }
}

static error_t parse_report_flag(int key, char *argument, struct argp_state *state) {
    static const struct flag_choice leak_checks[] = {
        {"no", 0}, {"summary", 0}, {"yes", 1}, {"full", 1}, {0}};
    static const struct flag_choice formats[] = {{"no", GENERATE_NONE},
                                                 {"yes", GENERATE_VALGRIND},
                                                 {"all", GENERATE_VALGRIND},
                                                 {"lsan", GENERATE_LSAN},
                                                 {0}};
    struct settings *settings = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = settings;
        settings->shown_kinds = KINDS_LEAKED | 1 << LEAK_POSSIBLE;
        return 0;
    case KEY_SHOW_KINDS:
        settings->shown_kinds = parse_kinds(state, "show-leak-kinds", argument);
        settings->chose_kinds = true;
        return 0;
    case KEY_LEAK_CHECK:
        settings->totals_only = !flag_choose(state, "leak-check", argument, leak_checks);
        return 0;
    case KEY_BASELINE:
        baseline_read(&settings->baseline, argument);
        note_verdict_path(settings, "baseline", argument);
        return 0;
    case KEY_MEMCHECK_FORMAT:
        settings->imitates_memcheck = true;
        return 0;
    case ARGP_KEY_END:
        if (settings->baseline.report_count && settings->baseline.depth != settings->criteria.depth)
            argp_error(state, "the baseline was made with --num-callers=%zu",
                       settings->baseline.depth);
        return 0;
    case KEY_GEN_SUPPRESSIONS:
        settings->generated =
            flag_choose(state, "gen-suppressions", argument ? argument : "all", formats);
        return 0;
    case KEY_QUIET:
        settings->quiet = true;
        return 0;
    default:
        return parse_output(key, argument, state);
    }
}

const struct argp settings_site_parser = {
    .parser = parse_site_flag,
    .options =
        (const struct argp_option[]){
            {"num-callers", KEY_NUM_CALLERS, "N",
             .doc = "group and show stacks by this many frames (default 12)"},
            {"top", KEY_TOP, "N", .doc = "sites in each list, or 0 for all"},
            {"verbose", KEY_VERBOSE,
             .doc = "show whole names, every frame, generations and size classes"},
            {"suppressions", KEY_SUPPRESSIONS, "FILE",
             .doc = "leave out what this file lists, in valgrind's or LeakSanitizer's format"},
            {"alloc-fn", KEY_ALLOC_FN, "NAME",
             .doc = "name sites after this function's caller, as for xmalloc"},
            {"debug-dir", KEY_DEBUG_DIR, "DIRECTORY", .doc = "also look here for debug files"},
            {"errors-for-leak-kinds", KEY_ERROR_KINDS, "KINDS",
             .doc = "the kinds that are errors (default definite,indirect)"},
            {"error-exitcode", KEY_ERROR_EXITCODE, "N", .doc = "exit with N if there are errors"},
            {"debuginfod", KEY_DEBUGINFOD, .doc = "fetch missing debug files from DEBUGINFOD_URLS"},
            {"pprof", KEY_OUTPUT + OUTPUT_PPROF, "FILE", .doc = "also write a profile for pprof"},
            {"folded", KEY_OUTPUT + OUTPUT_FOLDED, "FILE",
             .doc = "also write folded stacks, for flame graph tools"},
            {"folded-weight", KEY_FOLDED_WEIGHT, "WEIGHT",
             .doc = "the bytes that they count: all (the default), leaked, live, pinned, peak, "
                    "allocated, temporary, mapped or reclaimed"},
            {"json", KEY_OUTPUT + OUTPUT_JSON, "FILE", .doc = "also write JSON; - prints it"},
            {0},
        },
};

const struct argp settings_report_parser = {
    .parser = parse_report_flag,
    .children = (const struct argp_child[]){{.argp = &settings_site_parser}, {0}},
    .options =
        (const struct argp_option[]){
            {"show-leak-kinds", KEY_SHOW_KINDS, "KINDS", .doc = "list sites of: " KINDS_EXPECTED},
            {"baseline", KEY_BASELINE, "FILE",
             .doc = "only leaks that are new or grown since this JSON report are errors"},
            {"memcheck-format", KEY_MEMCHECK_FORMAT, .flags = OPTION_HIDDEN},
            {"gen-suppressions-file", KEY_OUTPUT + OUTPUT_SUPPRESSIONS, "FILE",
             .doc = "write a suppression for each leak to this file"},
            {"leak-check", KEY_LEAK_CHECK, "summary|full",
             .doc = "summary prints only the overview (default full)"},
            {"gen-suppressions", KEY_GEN_SUPPRESSIONS, "all|lsan", OPTION_ARG_OPTIONAL,
             .doc = "print a suppression after each leak"},
            {"quiet", KEY_QUIET, .doc = "print no text for a process without errors"},
            {"log-file", KEY_OUTPUT + OUTPUT_TEXT, "FILE",
             .doc = "write the text here; in any file's name, %p is the process ID"},
            {"html", KEY_OUTPUT + OUTPUT_HTML, "FILE", .doc = "also write a page for a browser"},
            {0},
        },
};

const struct argp settings_snapshot_parser = {
    .parser = parse_output,
    .options =
        (const struct argp_option[]){
            {"snapshot", KEY_OUTPUT + OUTPUT_SNAPSHOT, "FILE",
             .doc = "keep the snapshot, for tenure report and tenure diff"},
            {0},
        },
};

bool settings_find_fault(const struct settings *settings, const struct findings *findings) {
    if (findings->snapshot.misuse_count) return true;
    if (!snapshot_has(&findings->snapshot, SNAPSHOT_HAS_LEAK_KINDS)) return false;
    if (findings->snapshot.totals->hidden.blocks) return true;
    return settings->baseline.report_count
               ? regressions_exist(findings, settings)
               : findings_total(findings, settings->error_kinds).blocks != 0;
}

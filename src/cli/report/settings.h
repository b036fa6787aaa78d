/* The flags that shape a report, as children of a subcommand's argp parser. */
#ifndef TENURE_CLI_REPORT_SETTINGS_H
#define TENURE_CLI_REPORT_SETTINGS_H

#include <argp.h>

#include "cli/findings/baseline.h"
#include "cli/findings/generating.h"
#include "cli/option_flags.h"

enum output {
    OUTPUT_TEXT,
    OUTPUT_JSON,
    OUTPUT_HTML,
    OUTPUT_FOLDED,
    OUTPUT_PPROF,
    OUTPUT_SNAPSHOT,
    OUTPUT_SUPPRESSIONS,
    OUTPUT_COUNT
};

struct settings {
    struct criteria criteria;
    size_t top_leaks, top_others; /* sites in a list */
    unsigned shown_kinds, error_kinds, folded_measure;
    int error_status; /* 0 for none */
    bool chose_kinds; /* otherwise the kinds that are not leaks get short lists */
    bool totals_only, quiet, imitates_memcheck;
    struct baseline baseline;
    char *verdict_flags; /* those that decide what is an error, quoted for a shell; or NULL */
    enum generated_format generated;
    const char *paths[OUTPUT_COUNT]; /* NULL where not asked for */
};

/* The measures that a flame graph can show, by name. The first is "all". */
enum { SITE_WEIGHT_COUNT = 9 };
extern const struct flag_choice site_weights[];

/* The input of each is a zeroed struct settings. The second includes the first. */
extern const struct argp settings_site_parser, settings_report_parser;

/* For the subcommands that take a new snapshot, beside settings_report_parser. */
extern const struct argp settings_snapshot_parser;

static inline bool settings_prints_suppressions(const struct settings *settings) {
    return settings->generated && !settings->paths[OUTPUT_SUPPRESSIONS];
}

bool settings_find_fault(const struct settings *settings, const struct findings *findings);

/* Whether a build passes or fails by this run, be it by the status or by a runner's log. */
static inline bool settings_is_gate(const struct settings *settings) {
    return settings->error_status || settings->imitates_memcheck;
}

#endif

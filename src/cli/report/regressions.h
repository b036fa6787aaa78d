/* The leaks that are new since the baseline, or have grown. */
#ifndef TENURE_CLI_REPORT_REGRESSIONS_H
#define TENURE_CLI_REPORT_REGRESSIONS_H

#include "cli/json.h"
#include "cli/report/settings.h"

struct regression {
    struct site site; /* its ID is its key */
    struct snapshot_amount before, now;
};

struct regressions {
    struct regression *list; /* most growth first */
    size_t count;
    struct snapshot_amount before, now; /* in all */
};

/* Whether there is a baseline, and leaks to hold to it. */
static inline bool regressions_apply(const struct findings *findings,
                                     const struct settings *settings) {
    return settings->baseline.report_count &&
           snapshot_has(&findings->snapshot, SNAPSHOT_HAS_LEAK_KINDS);
}

/* The list is new. */
struct regressions regressions_find(const struct findings *findings,
                                    const struct settings *settings);
bool regressions_are_worse(struct regressions found);
const char *regressions_verdict(struct regressions found);

/* The first two need a baseline; without one the third gives null. */
bool regressions_exist(const struct findings *findings, const struct settings *settings);
void regressions_print(FILE *stream, const struct findings *findings,
                       const struct settings *settings);
json_t *regressions_json(const struct findings *findings, const struct settings *settings);

#endif

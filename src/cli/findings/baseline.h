/* The leaks of earlier runs, which are not errors unless they grow. */
#ifndef TENURE_CLI_FINDINGS_BASELINE_H
#define TENURE_CLI_FINDINGS_BASELINE_H

#include <stdbool.h>

#include "audit/snapshot_format.h"

struct known_site {
    uint64_t key;
    struct snapshot_amount kinds[LEAK_KIND_COUNT];
};

/* Of several reports, it has the most that any of them has. */
struct baseline {
    size_t report_count;
    size_t depth; /* the --num-callers of them all */
    struct known_site totals;
    struct known_site *sites; /* by key */
    size_t site_count;
};

/* Adds the JSON reports in a file, or ends the program. */
void baseline_read(struct baseline *baseline, const char *path);

/* All zero for a key that it does not have. */
struct known_site baseline_find(const struct baseline *baseline, uint64_t key);

#endif

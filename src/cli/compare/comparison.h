/* A command, the allocators to run it under, and what came of that. */
#ifndef TENURE_CLI_COMPARE_COMPARISON_H
#define TENURE_CLI_COMPARE_COMPARISON_H

#include <stdbool.h>

#include "cli/compare/proof.h"

enum { COMPARISON_MAX_COLUMNS = 32, COMPARISON_MAX_RUNS = 10000 };

struct column {
    const char *name;
    const char *library; /* as LD_PRELOAD takes it */
    const char *options; /* for TENURE_OPTIONS, or NULL */
    bool compacts;

    char *runtime; /* preloaded after the library, if that has no operator new and needs one */
    struct proof proof;
    char *failure; /* ends the column's runs and voids its samples */
    bool output_differs;
    char *other_errors; /* the last line of a standard error unlike the first run's */
    double *samples[METRIC_COUNT];
};

struct comparison {
    struct command command;
    size_t runs;
    bool ignore_output;
    size_t column_count;
    struct column columns[COMPARISON_MAX_COLUMNS]; /* the first is the baseline */
};

/* Warms up and then times every column. Ends the program if the very first run fails. */
void comparison_measure(struct comparison *comparison);

/* Tells whether the column measured what it claims to. */
static inline bool column_is_sound(const struct column *column) {
    return proof_holds(&column->proof) && !column->failure && !column->output_differs;
}

#endif

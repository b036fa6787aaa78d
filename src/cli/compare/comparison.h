/* A command, the allocators to run it under, and what came of that. */
#ifndef TENURE_CLI_COMPARE_COMPARISON_H
#define TENURE_CLI_COMPARE_COMPARISON_H

#include <stdbool.h>

#include "cli/compare/proof.h"
#include "cli/compare/server.h"

enum { COMPARISON_MAX_COLUMNS = 32, COMPARISON_MAX_RUNS = 10000 };

struct variable {
    const char *column, *name, *value;
};

struct column {
    const char *name;
    const char *library; /* as LD_PRELOAD takes it */
    const char *options; /* for TENURE_OPTIONS, or NULL */
    bool is_tenure;

    bool compacts;
    char *runtime; /* preloaded after the library, if that has no operator new and needs one */
    struct proof proof;
    char *failure; /* ends the column's runs and voids its samples */
    bool output_differs;
    char *other_errors;              /* the last line of a standard error unlike the first run's */
    bool left_others, is_overstated; /* in any run */
    struct memory_split split;       /* in the warm-up, if it is Tenure's */
    double warm_up_peak;
    double *samples[MAX_FIGURES];
    struct timeline *timelines;
};

struct comparison {
    struct command command;
    struct service service; /* if it has a load, the command is a server */
    size_t metric_count;
    struct metric metrics[MAX_METRICS];
    size_t variable_count;
    struct variable *variables;
    size_t runs;
    bool ignore_output;
    size_t column_count;
    struct column columns[COMPARISON_MAX_COLUMNS]; /* the first is the baseline */
};

/* Returns a new environment with the column's library and its own variables, but not its options.
 */
struct environment column_environment(const struct comparison *comparison,
                                      const struct column *column);

/* Warms up and then times every column. Ends the program if the very first run fails. */
void comparison_measure(struct comparison *comparison);

/* Tells whether the column measured what it claims to. */
static inline bool column_is_sound(const struct column *column) {
    return proof_holds(&column->proof) && !column->failure && !column->output_differs;
}

/* If the command keeps nearly all its memory outside the heap in each of Tenure's sound columns,
 * returns one of them, and otherwise NULL. */
const struct column *comparison_bypassed_column(const struct comparison *comparison);

#endif

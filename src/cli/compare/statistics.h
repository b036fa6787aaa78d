/* Statistics by rank, which a few disturbed runs cannot sway. */
#ifndef TENURE_CLI_COMPARE_STATISTICS_H
#define TENURE_CLI_COMPARE_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

struct summary {
    double median;
    double spread; /* half the interquartile range */
};

/* Needs at least one sample. */
struct summary statistics_summarize(const double *samples, size_t count);

/* A two-sided Mann-Whitney test at the 5% level, for two series of the same length. If they are one
 * of several `pairs` that might have been picked, the 5% is divided among those. */
bool statistics_differ(const double *first, const double *second, size_t count, size_t pairs);

/* With fewer samples on each side, no difference is significant. */
size_t statistics_least_samples(size_t pairs);

#endif

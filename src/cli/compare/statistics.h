/* Statistics by rank, which a few disturbed runs cannot sway. */
#ifndef TENURE_CLI_COMPARE_STATISTICS_H
#define TENURE_CLI_COMPARE_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

/* With fewer samples on each side, no difference is significant. */
enum { STATISTICS_MIN_SAMPLES = 4 };

struct summary {
    double median;
    double spread; /* half the interquartile range */
};

/* Needs at least one sample. */
struct summary statistics_summarize(const double *samples, size_t count);

/* A two-sided Mann-Whitney test at the 5% level, for two series of the same length. */
bool statistics_differ(const double *first, const double *second, size_t count);

#endif

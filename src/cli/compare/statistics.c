#include "cli/compare/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/support.h"

static int ascending(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static double quantile(const double *sorted, size_t count, double fraction) {
    double position = fraction * (double)(count - 1);
    double below = sorted[(size_t)floor(position)], above = sorted[(size_t)ceil(position)];
    return below + (above - below) * (position - floor(position));
}

struct summary statistics_summarize(const double *samples, size_t count) {
    double *sorted = allocated(calloc(count, sizeof *sorted));
    memcpy(sorted, samples, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, ascending);
    struct summary summary = {
        .median = quantile(sorted, count, 0.5),
        .spread = (quantile(sorted, count, 0.75) - quantile(sorted, count, 0.25)) / 2,
    };
    free(sorted);
    return summary;
}

static bool is_significant(double u_from_mean, size_t count, size_t pairs) {
    const double level = 0.05, continuity_correction = 0.5, n = (double)count;
    double z = (fabs(u_from_mean) - continuity_correction) / sqrt(n * n * (2 * n + 1) / 12);
    return erfc(z / M_SQRT2) * (double)pairs < level;
}

bool statistics_differ(const double *first, const double *second, size_t count, size_t pairs) {
    double u_from_mean = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++) u_from_mean += ascending(&first[i], &second[j]) / 2.0;
    return is_significant(u_from_mean, count, pairs);
}

size_t statistics_least_samples(size_t pairs) {
    size_t count = 1;
    while (!is_significant((double)(count * count) / 2, count, pairs)) count++;
    return count;
}

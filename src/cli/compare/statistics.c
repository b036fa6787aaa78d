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

bool statistics_differ(const double *first, const double *second, size_t count) {
    const double critical_z = 1.96, continuity_correction = 0.5;
    double n = (double)count, u_from_mean = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++) u_from_mean += ascending(&first[i], &second[j]) / 2.0;
    return fabs(u_from_mean) - continuity_correction > critical_z * sqrt(n * n * (2 * n + 1) / 12);
}

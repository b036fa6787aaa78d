/* What a comparison measured: the name, unit and summary of each figure. */
#ifndef TENURE_CLI_COMPARE_FIGURES_H
#define TENURE_CLI_COMPARE_FIGURES_H

#include "cli/compare/comparison.h"
#include "cli/compare/statistics.h"

struct figure {
    size_t index; /* in a column's samples */
    const char *name, *key;
    const char *unit; /* of a metric, or else empty */
    enum better better;
};

struct figures {
    size_t count;
    struct figure entries[MAX_FIGURES]; /* in the order to show them */
};

struct figures figures_of(const struct comparison *comparison);

bool figures_tell_noise(const struct comparison *comparison);

/* Both return a new string. */
char *figure_heading(const struct figure *figure);
char *figure_value(const struct figure *figure, double value);

/* One figure of one column. */
struct result {
    struct summary summary;
    double spread_percent;
    bool has_ratio;
    double ratio; /* to the baseline's median */
    bool within_noise;
    const char *noise_words; /* to follow the ratio; may be empty */
};

struct result result_of(const struct comparison *comparison, const struct column *column,
                        const struct figure *figure);

#endif

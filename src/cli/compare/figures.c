#include "cli/compare/figures.h"

#include <math.h>

#include "cli/support.h"

static const struct figure built_in[FIRST_METRIC] = {
    {FIGURE_WALL, "wall time", "wall_seconds", "", BETTER_LOWER},
    {FIGURE_CPU, "CPU time", "cpu_seconds", "", BETTER_LOWER},
    {FIGURE_PEAK, "peak memory", "peak_bytes", "", BETTER_LOWER},
    {FIGURE_SETTLED, "settled memory", "settled_bytes", "", BETTER_LOWER},
    {FIGURE_FAULTS, "page faults", "page_faults", "", BETTER_LOWER},
};

struct figures figures_of(const struct comparison *comparison) {
    struct figures figures = {0};
    for (size_t i = 0; i < comparison->metric_count; i++) {
        const struct metric *metric = &comparison->metrics[i];
        figures.entries[figures.count++] = (struct figure){
            FIRST_METRIC + i, metric->name, metric->name, metric->unit, metric->better};
    }
    bool is_server = comparison->service.load;
    for (size_t i = 0; i < FIRST_METRIC; i++) {
        struct figure figure = built_in[i];
        if (i == FIGURE_WALL && is_server) figure.name = "the load's wall time";
        if (i != FIGURE_SETTLED || is_server) figures.entries[figures.count++] = figure;
    }
    return figures;
}

bool figures_tell_noise(const struct comparison *comparison) {
    return comparison->runs >= statistics_least_samples(1);
}

char *figure_heading(const struct figure *figure) {
    if (figure->index < FIRST_METRIC) return formatted("%s", figure->name);
    static const char *const hints[] = {[BETTER_UNKNOWN] = "from the output",
                                        [BETTER_LOWER] = "lower is better",
                                        [BETTER_HIGHER] = "higher is better"};
    return formatted("%s (%s)", figure->name, hints[figure->better]);
}

char *figure_value(const struct figure *figure, double value) {
    switch (figure->index) {
    case FIGURE_WALL:
    case FIGURE_CPU:
        return value < 1 ? formatted("%.2f ms", value * 1e3) : formatted("%.3f s", value);
    case FIGURE_PEAK:
    case FIGURE_SETTLED:
        return formatted("%.1f MiB", value / (1 << 20));
    case FIGURE_FAULTS:
        return formatted("%.0f", value);
    default:
        return formatted(fabs(value) < 1e4 ? "%.5g%s%s" : "%.0f%s%s", value,
                         *figure->unit ? " " : "", figure->unit);
    }
}

struct result result_of(const struct comparison *comparison, const struct column *column,
                        const struct figure *figure) {
    const struct column *baseline = &comparison->columns[0];
    const double *samples = column->samples[figure->index];
    const double *base_samples = baseline->samples[figure->index];
    struct result result = {.summary = statistics_summarize(samples, comparison->runs)};
    double median = result.summary.median;
    double base = statistics_summarize(base_samples, comparison->runs).median;
    if (fabs(median) > 0) result.spread_percent = 100 * result.summary.spread / fabs(median);
    result.has_ratio = !baseline->failure && base > 0;
    if (!result.has_ratio) return result;
    result.ratio = median / base;
    result.within_noise = !statistics_differ(samples, base_samples, comparison->runs, 1);
    result.noise_words = !figures_tell_noise(comparison) ? "noise unknown"
                         : result.within_noise           ? "within noise"
                                                         : "";
    return result;
}

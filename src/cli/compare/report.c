#include "cli/compare/report.h"

#include <stdlib.h>
#include <string.h>

#include "cli/compare/statistics.h"
#include "cli/json.h"
#include "cli/support.h"

static const struct {
    const char *heading, *key;
} metric_names[METRIC_COUNT] = {
    [METRIC_WALL] = {"wall time", "wall_seconds"},
    [METRIC_CPU] = {"CPU time", "cpu_seconds"},
    [METRIC_PEAK] = {"peak memory", "peak_bytes"},
    [METRIC_FAULTS] = {"page faults", "page_faults"},
};

struct figure {
    struct summary summary;
    bool has_ratio;
    double ratio; /* to the baseline's median */
    bool within_noise;
};

static struct figure figure_of(const struct comparison *comparison, const struct column *column,
                               enum metric metric) {
    const double *samples = column->samples[metric];
    const struct column *baseline = &comparison->columns[0];
    struct figure figure = {.summary = statistics_summarize(samples, comparison->runs)};
    double base = statistics_summarize(baseline->samples[metric], comparison->runs).median;
    figure.has_ratio = !baseline->failure && base > 0;
    if (!figure.has_ratio) return figure;
    figure.ratio = figure.summary.median / base;
    figure.within_noise = !statistics_differ(samples, baseline->samples[metric], comparison->runs);
    return figure;
}

static char *with_unit(enum metric metric, double value) {
    if (metric == METRIC_FAULTS) return formatted("%.0f", value);
    if (metric == METRIC_PEAK) return formatted("%.1f MiB", value / (1 << 20));
    return value < 1 ? formatted("%.2f ms", value * 1e3) : formatted("%.3f s", value);
}

static void print_metric(const struct comparison *comparison, enum metric metric, int name_width,
                         FILE *stream) {
    fprintf(stream, "\n%s\n", metric_names[metric].heading);
    for (size_t i = 0; i < comparison->column_count; i++) {
        const struct column *column = &comparison->columns[i];
        fprintf(stream, "  %-*s", name_width, column->name);
        if (column->failure) {
            fprintf(stream, " %12s\n", "failed");
            continue;
        }
        struct figure figure = figure_of(comparison, column, metric);
        struct summary summary = figure.summary;
        char *median = with_unit(metric, summary.median);
        fprintf(stream, " %12s +-%4.1f%%", median,
                summary.median > 0 ? 100 * summary.spread / summary.median : 0);
        free(median);
        if (i > 0 && figure.has_ratio)
            fprintf(stream, " %6.2fx%s", figure.ratio, figure.within_noise ? "  within noise" : "");
        fputc('\n', stream);
    }
}

static void add_sentence(json_t *sentences, char *text) {
    json_array_append_new(sentences, json_taken_text(text));
}

/* Returns the reasons to distrust a column, as an array of strings. */
static json_t *problems_of(const struct comparison *comparison, const struct column *column) {
    json_t *problems = allocated(json_array());
    const struct proof *proof = &column->proof;
    if (column->failure) add_sentence(problems, formatted("the command %s", column->failure));
    if (proof->stray)
        add_sentence(problems,
                     formatted("%s took %s from %s, not from %s, which cannot see that heap",
                               proof->stray, proof->new_provider ? "operator new" : "malloc",
                               proof->new_provider ? proof->new_provider : proof->provider,
                               column->library));
    if (!proof->provider)
        add_sentence(problems, formatted("no program reported whose malloc it got"));
    if (column->output_differs && column == comparison->columns)
        add_sentence(problems,
                     formatted("the output varies from run to run; --ignore-output allows that"));
    else if (column->output_differs)
        add_sentence(problems, formatted("the output differs from that of the first run under %s",
                                         comparison->columns[0].name));
    return problems;
}

static void print_remarks(const struct comparison *comparison, const struct column *column,
                          FILE *stream) {
    json_t *problems = problems_of(comparison, column);
    for (size_t i = 0; i < json_array_size(problems); i++)
        fprintf(stream, "WARNING: %s: %s\n", column->name,
                json_string_value(json_array_get(problems, i)));
    json_decref(problems);
    if (column->compacts)
        fprintf(stream,
                "Note: %s: peak memory cannot show what compaction gains, which comes\n"
                "after the peak. Watch Pss in /proc/PID/smaps_rollup, or use tenure inspect.\n",
                column->name);
    if (column->runtime)
        fprintf(stream, "Note: %s: %s was preloaded too, to displace a linked operator new.\n",
                column->name, basename(column->runtime));
    if (column->other_errors)
        fprintf(stream, "Note: %s: standard error differs from the first run's, and ends '%s'\n",
                column->name, column->other_errors);
}

void report_text(const struct comparison *comparison, FILE *stream) {
    const struct column *columns = comparison->columns, *end = columns + comparison->column_count;
    int name_width = 0;
    for (const struct column *column = columns; column < end; column++)
        if ((int)strlen(column->name) > name_width) name_width = (int)strlen(column->name);

    fputs("malloc served by\n", stream);
    for (const struct column *column = columns; column < end; column++)
        fprintf(stream, "  %-*s  %s\n", name_width, column->name,
                column->proof.provider ? column->proof.provider : "unknown");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        print_metric(comparison, metric, name_width, stream);

    fprintf(stream,
            "\nMedians of %zu run%s, with their spread. Ratios are to %s; lower is better.\n",
            comparison->runs, comparison->runs == 1 ? "" : "s", columns[0].name);
    if (comparison->runs < STATISTICS_MIN_SAMPLES)
        fprintf(stream, "It takes %d runs to tell a difference from noise.\n",
                STATISTICS_MIN_SAMPLES);
    if (columns[0].proof.programs > 1)
        fprintf(stream,
                "%zu programs ran: CPU time and faults are totals, and peak memory is that of\n"
                "the largest process.\n",
                columns[0].proof.programs);
    for (const struct column *column = columns; column < end; column++)
        print_remarks(comparison, column, stream);
}

static json_t *metric_json(const struct comparison *comparison, const struct column *column,
                           enum metric metric) {
    if (column->failure) return json_null();
    struct figure figure = figure_of(comparison, column, metric);
    json_t *samples = json_array();
    for (size_t run = 0; run < comparison->runs; run++)
        json_array_append_new(samples, json_real(column->samples[metric][run]));
    return json_pack(
        "{sf sf so so so}", "median", figure.summary.median, "spread", figure.summary.spread,
        "ratio", figure.has_ratio ? json_real(figure.ratio) : json_null(), "within_noise",
        figure.has_ratio ? json_boolean(figure.within_noise) : json_null(), "samples", samples);
}

static json_t *column_json(const struct comparison *comparison, const struct column *column) {
    json_t *object =
        json_pack("{so so so so}", "name", json_text(column->name), "malloc_from",
                  json_text(column->proof.provider), "problems", problems_of(comparison, column),
                  "other_errors", json_text(column->other_errors));
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        json_object_set_new(object, metric_names[metric].key,
                            metric_json(comparison, column, metric));
    return object;
}

void report_json(const struct comparison *comparison, FILE *stream) {
    json_t *command = json_array(), *columns = json_array();
    for (char **argument = comparison->command.arguments; *argument; argument++)
        json_array_append_new(command, json_text(*argument));
    for (size_t i = 0; i < comparison->column_count; i++)
        json_array_append_new(columns, column_json(comparison, &comparison->columns[i]));
    json_t *report = allocated(json_pack("{so si so}", "command", command, "runs",
                                         (int)comparison->runs, "columns", columns));
    json_print(report, stream);
}

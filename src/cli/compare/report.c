#include "cli/compare/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/compare/figures.h"
#include "cli/compare/remarks.h"
#include "cli/compare/verdict.h"
#include "cli/support.h"

static void print_figure(const struct comparison *comparison, const struct figure *figure,
                         int name_width, FILE *stream) {
    char *heading = figure_heading(figure);
    fprintf(stream, "\n%s\n", heading);
    free(heading);
    for (size_t i = 0; i < comparison->column_count; i++) {
        const struct column *column = &comparison->columns[i];
        fprintf(stream, "  %-*s", name_width, column->name);
        if (column->failure) {
            fprintf(stream, " %12s\n", "failed");
            continue;
        }
        struct result result = result_of(comparison, column, figure);
        char *median = figure_value(figure, result.summary.median);
        fprintf(stream, " %12s", median);
        if (comparison->runs > 1) fprintf(stream, " +-%4.1f%%", result.spread_percent);
        free(median);
        if (i > 0 && result.has_ratio)
            fprintf(stream, " %6.2fx%s%s", result.ratio, *result.noise_words ? "  " : "",
                    result.noise_words);
        fputc('\n', stream);
    }
}

void report_text(const struct comparison *comparison, FILE *stream) {
    const struct column *columns = comparison->columns, *end = columns + comparison->column_count;
    int name_width = 0;
    for (const struct column *column = columns; column < end; column++)
        if ((int)strlen(column->name) > name_width) name_width = (int)strlen(column->name);

    fputs("malloc served by\n", stream);
    for (const struct column *column = columns; column < end; column++)
        fprintf(stream, "  %-*s  %s\n", name_width, column->name, proof_provider(&column->proof));
    struct figures figures = figures_of(comparison);
    for (size_t i = 0; i < figures.count; i++)
        print_figure(comparison, &figures.entries[i], name_width, stream);

    fputc('\n', stream);
    json_t *lines = remarks_all(comparison);
    for (size_t i = 0; i < json_array_size(lines); i++)
        fprintf(stream, "%s\n", json_string_value(json_array_get(lines, i)));
    json_decref(lines);
    char *verdict = verdict_of(comparison);
    fprintf(stream, "\nVerdict: %s\n", verdict);
    free(verdict);
}

static json_t *figure_json(const struct comparison *comparison, const struct column *column,
                           const struct figure *figure) {
    if (column->failure) return json_null();
    struct result result = result_of(comparison, column, figure);
    json_t *samples = json_array();
    for (size_t run = 0; run < comparison->runs; run++)
        json_array_append_new(samples, json_real(column->samples[figure->index][run]));
    return json_pack(
        "{sf sf so so so}", "median", result.summary.median, "spread", result.summary.spread,
        "ratio", result.has_ratio ? json_real(result.ratio) : json_null(), "within_noise",
        result.has_ratio ? json_boolean(result.within_noise) : json_null(), "samples", samples);
}

static json_t *timeline_json(const struct timeline *timeline, bool has_load) {
    json_t *seconds = json_array(), *bytes = json_array();
    for (size_t i = 0; i < timeline->count; i++) {
        json_array_append_new(seconds, json_real(timeline->points[i].seconds));
        json_array_append_new(bytes, json_integer(llround(timeline->points[i].bytes)));
    }
    return json_pack("{so so so so}", "load_start",
                     has_load ? json_real(timeline->load_start) : json_null(), "load_end",
                     has_load ? json_real(timeline->load_end) : json_null(), "seconds", seconds,
                     "bytes", bytes);
}

/* JSON's keys must be UTF-8 as its strings must. */
static void set_member(json_t *object, const char *name, json_t *value) {
    json_t *key = json_text(name);
    json_object_set_new(object, json_string_value(key), value);
    json_decref(key);
}

static json_t *column_json(const struct comparison *comparison, const struct column *column) {
    json_t *object = json_pack("{so so so so sn}", "name", json_text(column->name), "malloc_from",
                               json_text(column->proof.silent ? NULL : column->proof.provider),
                               "problems", remarks_problems(comparison, column), "other_errors",
                               json_text(column->other_errors), "settled_bytes");
    json_t *metrics = json_object(), *timelines = json_array();
    struct figures figures = figures_of(comparison);
    for (const struct figure *figure = figures.entries; figure < figures.entries + figures.count;
         figure++)
        set_member(figure->index < FIRST_METRIC ? object : metrics, figure->key,
                   figure_json(comparison, column, figure));
    for (size_t run = 0; !column->failure && run < comparison->runs; run++)
        json_array_append_new(timelines,
                              timeline_json(&column->timelines[run], comparison->service.load));
    json_object_set_new(object, "metrics", metrics);
    json_object_set_new(object, "timelines", timelines);
    return object;
}

void report_json(const struct comparison *comparison, FILE *stream) {
    json_t *command = json_array(), *columns = json_array();
    for (char **argument = comparison->command.arguments; *argument; argument++)
        json_array_append_new(command, json_text(*argument));
    for (size_t i = 0; i < comparison->column_count; i++)
        json_array_append_new(columns, column_json(comparison, &comparison->columns[i]));
    json_t *report = allocated(
        json_pack("{so so si so so}", "command", command, "load",
                  json_text(comparison->service.load), "runs", (int)comparison->runs, "verdict",
                  json_taken_text(verdict_of(comparison)), "columns", columns));
    json_print(report, stream);
}

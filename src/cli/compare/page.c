/* The report as one page, which needs no other file and runs no script. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/compare/figures.h"
#include "cli/compare/remarks.h"
#include "cli/compare/report.h"
#include "cli/compare/verdict.h"
#include "cli/support.h"

/* In the drawings' own units. */
enum { WIDTH = 960, HEIGHT = 320, LEFT = 76, RIGHT = 24, TOP = 12, BOTTOM = 28 };

/* More lines or dots for a column would only cover each other. */
enum { DRAWN_TIMELINES = 20, DRAWN_SAMPLES = 200 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n<title>tenure compare</title>\n"
    "<style>\n"
    ":root { color-scheme: light dark; }\n"
    "body { font: 14px/1.45 system-ui, sans-serif; max-width: 960px; margin: 24px auto;"
    " padding: 0 16px; overflow-wrap: anywhere; }\n"
    "h1 { font: 600 18px ui-monospace, monospace; }\n"
    "h2 { font-size: 17px; margin: 28px 0 8px; }\n"
    "#verdict { font-size: 16px; border-left: 4px solid #8888; padding-left: 12px; }\n"
    ".warning { color: #d6404e; font-weight: 600; }\n"
    "td, th { padding: 2px 12px 2px 0; text-align: left; }\n"
    "th[colspan] { padding-top: 14px; }\n"
    ".number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }\n"
    "svg { display: block; overflow: visible; }\n"
    "td svg { width: clamp(40px, 100vw - 480px, 360px); }\n"
    "#columns td:first-child { overflow-wrap: normal; white-space: nowrap; }\n"
    "text { fill: currentColor; font-size: 12px; }\n"
    "@media (max-width: 640px) { text { font-size: 18px; } }\n"
    "line { stroke: #8885; }\n"
    "polyline { fill: none; stroke: currentColor; stroke-width: 1.5; opacity: .65; }\n"
    "circle { fill: currentColor; opacity: .6; }\n"
    ".median { stroke: currentColor; stroke-width: 2; }\n"
    "g:hover polyline { stroke-width: 3; opacity: 1; }\n"
    "</style>\n";

static void put_text(const char *text, FILE *stream) {
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(stream, "&#%d;", *text);
        else
            fputc(*text, stream);
    }
}

static void put_element(const char *before, const char *text, const char *after, FILE *stream) {
    fputs(before, stream);
    put_text(text, stream);
    fputs(after, stream);
}

static void put_taken(const char *before, char *text, const char *after, FILE *stream) {
    put_element(before, text, after, stream);
    free(text);
}

/* Steps of the golden angle keep any number of hues apart. */
static void open_coloured(const char *tag, size_t column, FILE *stream) {
    fprintf(stream, "<%s style=\"color: hsl(%zu 70%% 46%%)\">", tag, (210 + column * 137) % 360);
}

static void put_name(const struct comparison *comparison, size_t column, FILE *stream) {
    fputs("<tr><td>", stream);
    open_coloured("span", column, stream);
    put_element("&#9632;</span> ", comparison->columns[column].name, "</td>", stream);
}

static size_t drawn_runs(const struct comparison *comparison, size_t column, size_t most) {
    if (comparison->columns[column].failure) return 0;
    return comparison->runs < most ? comparison->runs : most;
}

/* 1, 2 or 5 times a power of ten, that gives about five steps. */
static double step_for(double most) {
    double rough = most / 5, power = pow(10, floor(log10(rough)));
    return power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
}

static double x_of(double seconds, struct point most) {
    return LEFT + seconds / most.seconds * (WIDTH - LEFT - RIGHT);
}

static double y_of(double bytes, struct point most) {
    return HEIGHT - BOTTOM - bytes / most.bytes * (HEIGHT - TOP - BOTTOM);
}

/* Rounds the top up to a line of the grid. */
static void draw_axes(struct point *most, FILE *stream) {
    const double mebibyte = 1 << 20;
    double step = step_for(most->bytes / mebibyte), steps = ceil(most->bytes / mebibyte / step);
    most->bytes = steps * step * mebibyte;
    for (int i = 0; i <= (int)steps; i++) {
        double y = y_of(i * step * mebibyte, *most);
        fprintf(stream,
                "<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/>"
                "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%g MiB</text>\n",
                LEFT, WIDTH - RIGHT, y, y, LEFT - 8, y + 4, i * step);
    }
    step = step_for(most->seconds);
    for (int i = 0; i * step <= most->seconds; i++)
        fprintf(stream, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%g s</text>\n",
                x_of(i * step, *most), HEIGHT - 8, i * step);
}

static void draw_timeline(const struct timeline *timeline, struct point most, FILE *stream) {
    const struct point *end = timeline->points + timeline->count;
    fputs("<polyline points=\"", stream);
    for (const struct point *point = timeline->points; point < end; point++)
        fprintf(stream, "%.1f,%.1f ", x_of(point->seconds, most), y_of(point->bytes, most));
    fputs("\"/>\n", stream);
    const struct point *after = timeline->points;
    while (after < end && after->seconds < timeline->load_end) after++;
    if (after == end || (timeline->load_end <= 0 && timeline->count > 1)) return;
    struct point mark = *after;
    if (after > timeline->points) {
        const struct point *before = after - 1;
        mark.seconds = timeline->load_end;
        mark.bytes -= (after->bytes - before->bytes) * (after->seconds - mark.seconds) /
                      (after->seconds - before->seconds);
    }
    fprintf(stream, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\"/>\n", x_of(mark.seconds, most),
            y_of(mark.bytes, most));
}

static void draw_memory(const struct comparison *comparison, FILE *stream) {
    struct point most = {0};
    for (size_t i = 0; i < comparison->column_count; i++) {
        for (size_t run = 0; run < drawn_runs(comparison, i, DRAWN_TIMELINES); run++) {
            const struct timeline *timeline = &comparison->columns[i].timelines[run];
            for (size_t j = 0; j < timeline->count; j++)
                most = (struct point){fmax(most.seconds, timeline->points[j].seconds),
                                      fmax(most.bytes, timeline->points[j].bytes)};
        }
    }
    fputs("<h2>Memory over time</h2>\n", stream);
    if (most.bytes <= 0) {
        fputs("<p>No run lasted long enough to be sampled.</p>\n", stream);
        return;
    }
    fprintf(stream,
            "<p>A line for each run, with the pages that its processes share counted once.%s</p>\n"
            "<svg id=\"memory\" viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Memory\">\n",
            comparison->service.load ? " A dot marks the end of the load." : "", WIDTH, HEIGHT);
    draw_axes(&most, stream);
    for (size_t i = 0; i < comparison->column_count; i++) {
        open_coloured("g", i, stream);
        put_element("<title>", comparison->columns[i].name, "</title>\n", stream);
        for (size_t run = 0; run < drawn_runs(comparison, i, DRAWN_TIMELINES); run++)
            draw_timeline(&comparison->columns[i].timelines[run], most, stream);
        fputs("</g>\n", stream);
    }
    fputs("</svg>\n", stream);
}

static void put_columns(const struct comparison *comparison, FILE *stream) {
    fputs("<table id=\"columns\"><tr><th>column<th>malloc served by<th>\n", stream);
    for (size_t i = 0; i < comparison->column_count; i++) {
        const struct column *column = &comparison->columns[i];
        put_name(comparison, i, stream);
        put_element("<td>", proof_provider(&column->proof), "<td>", stream);
        for (size_t j = 0; j < comparison->variable_count; j++) {
            const struct variable *variable = &comparison->variables[j];
            if (strcmp(variable->column, column->name) == 0)
                put_element("with ", variable->name, " ", stream);
        }
    }
    fputs("</table>\n", stream);
}

static void draw_spread(const struct comparison *comparison, const struct figure *figure,
                        FILE *stream) {
    double least = 0, most = 0;
    for (size_t i = 0; i < comparison->column_count; i++) {
        for (size_t run = 0; run < drawn_runs(comparison, i, COMPARISON_MAX_RUNS); run++) {
            least = fmin(least, comparison->columns[i].samples[figure->index][run]);
            most = fmax(most, comparison->columns[i].samples[figure->index][run]);
        }
    }
    double scale = most > least ? 100 / (most - least) : 0; /* to a percentage */
    put_taken("<tr><th colspan=\"6\">", figure_heading(figure), "\n", stream);
    for (size_t i = 0; i < comparison->column_count; i++) {
        const struct column *column = &comparison->columns[i];
        put_name(comparison, i, stream);
        if (column->failure) {
            fputs("<td class=\"warning\">failed\n", stream);
            continue;
        }
        struct result result = result_of(comparison, column, figure);
        double median = (result.summary.median - least) * scale;
        open_coloured("td", i, stream);
        fprintf(stream,
                "<svg height=\"16\"><line x2=\"100%%\" y1=\"8\" y2=\"8\"/>"
                "<line class=\"median\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"16\"/>",
                median, median);
        for (size_t run = 0; run < drawn_runs(comparison, i, DRAWN_SAMPLES); run++) {
            double value = column->samples[figure->index][run];
            fprintf(stream, "<circle cx=\"%.2f%%\" cy=\"8\" r=\"3.5\">", (value - least) * scale);
            put_taken("<title>", figure_value(figure, value), "</title></circle>", stream);
        }
        put_taken("</svg><td class=\"number\">", figure_value(figure, result.summary.median), "",
                  stream);
        if (comparison->runs > 1)
            fprintf(stream, "<td class=\"number\">&plusmn;%.1f%%", result.spread_percent);
        if (i > 0 && result.has_ratio)
            fprintf(stream, "<td class=\"number\">%.2fx<td>%s", result.ratio, result.noise_words);
        fputc('\n', stream);
    }
}

void report_html(const struct comparison *comparison, FILE *stream) {
    fprintf(stream, "%s<h1>", head);
    for (char **argument = comparison->command.arguments; *argument; argument++) {
        bool is_plain = **argument && !strpbrk(*argument, " \t\n'\"\\$`;&|<>()*?[#~");
        put_taken("", is_plain ? formatted("%s", *argument) : shell_quoted(*argument), " ", stream);
    }
    fputs("</h1>\n", stream);
    if (comparison->service.load)
        put_element("<p>Load: <code>", comparison->service.load, "</code></p>\n", stream);
    put_taken("<p id=\"verdict\">Verdict: ", verdict_of(comparison), "</p>\n", stream);
    json_t *lines = remarks_all(comparison);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const char *line = json_string_value(json_array_get(lines, i));
        bool is_warning = strncmp(line, "WARNING", strlen("WARNING")) == 0;
        put_element(is_warning ? "<p class=\"warning\">" : "<p>", line, "</p>\n", stream);
    }
    json_decref(lines);
    draw_memory(comparison, stream);
    put_columns(comparison, stream);

    fputs("<h2>Figures</h2>\n<p>A dot for each run and a bar at the median, on a scale that takes "
          "in zero.</p>\n<table id=\"figures\">\n",
          stream);
    struct figures figures = figures_of(comparison);
    for (size_t i = 0; i < figures.count; i++) draw_spread(comparison, &figures.entries[i], stream);
    fputs("</table>\n</html>\n", stream);
}

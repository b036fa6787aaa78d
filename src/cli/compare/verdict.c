#include "cli/compare/verdict.h"

#include <math.h>
#include <stdlib.h>

#include "cli/compare/figures.h"
#include "cli/support.h"

/* Memory repeats so well that a few pages pass any test. Nobody would choose by them. */
static const double least_difference = 0.01;

struct field {
    size_t count, runs;
    struct entrant {
        const struct column *column;
        double median, rank; /* the lowest rank leads */
    } entrants[COMPARISON_MAX_COLUMNS];
};

/* The leader is picked after the fact, so any pair could have been the one to be tested. */
static size_t pairs_in(const struct field *field) { return field->count * (field->count - 1) / 2; }

static int by_rank(const void *first, const void *second) {
    return ORDER(((const struct entrant *)first)->rank, ((const struct entrant *)second)->rank);
}

static bool is_clearly_behind(const struct field *field, const struct entrant *other,
                              const struct figure *figure) {
    const struct entrant *leader = field->entrants;
    return fabs(leader->median - other->median) > least_difference * fabs(other->median) &&
           statistics_differ(leader->column->samples[figure->index],
                             other->column->samples[figure->index], field->runs, pairs_in(field));
}

/* Names the leader, the nearest column that it clearly beats, and those that it does not. */
static void print_clause(struct field *field, const struct figure *figure, FILE *stream) {
    bool is_lowest = figure->better == BETTER_LOWER;
    struct entrant *leader = field->entrants, *end = leader + field->count;
    for (struct entrant *entrant = leader; entrant < end; entrant++) {
        const double *samples = entrant->column->samples[figure->index];
        entrant->median = statistics_summarize(samples, field->runs).median;
        entrant->rank = is_lowest ? entrant->median : -entrant->median;
    }
    qsort(field->entrants, field->count, sizeof *leader, by_rank);
    const struct entrant *beaten = leader + 1;
    while (beaten < end && !is_clearly_behind(field, beaten, figure)) beaten++;
    if (beaten == end) {
        fprintf(stream, "%s shows no clear difference", figure->name);
        return;
    }
    fprintf(stream, "%s is %s under %s (", figure->name, is_lowest ? "lowest" : "highest",
            leader->column->name);
    if (leader->median > 0 && beaten->median > 0)
        fprintf(stream, "%.2fx that of %s", leader->median / beaten->median, beaten->column->name);
    else
        fprintf(stream, "%g against %g under %s", leader->median, beaten->median,
                beaten->column->name);
    const char *joint = ", but not clearly apart from ";
    for (const struct entrant *other = leader + 1; other < end; other++) {
        if (is_clearly_behind(field, other, figure)) continue;
        fprintf(stream, "%s%s", joint, other->column->name);
        joint = " or ";
    }
    fputc(')', stream);
}

/* A load may run for a fixed time, so metrics take the place of wall time. */
static bool is_about_speed(const struct comparison *comparison, const struct figure *figure) {
    return comparison->metric_count ? figure->index >= FIRST_METRIC : figure->index == FIGURE_WALL;
}

static void print_findings(const struct comparison *comparison, struct field *field, FILE *stream) {
    struct figures figures = figures_of(comparison);
    const char *joint = "";
    for (size_t i = 0; i < figures.count; i++) {
        struct figure figure = figures.entries[i];
        if (figure.index == FIGURE_PEAK && comparison_bypassed_column(comparison)) {
            fputs(". Memory has no winner, since the program keeps nearly all of it outside malloc",
                  stream);
            break;
        }
        if (figure.index == FIGURE_PEAK) {
            joint = ". ";
            figure.name = "Peak memory";
        } else if (figure.index != FIGURE_SETTLED && !is_about_speed(comparison, &figure)) {
            continue;
        }
        fputs(joint, stream);
        print_clause(field, &figure, stream);
        joint = "; ";
    }
    fputc('.', stream);
}

char *verdict_of(const struct comparison *comparison) {
    struct field field = {.runs = comparison->runs};
    for (size_t i = 0; i < comparison->column_count; i++)
        if (column_is_sound(&comparison->columns[i]))
            field.entrants[field.count++].column = &comparison->columns[i];
    if (field.count < 2)
        return formatted("none, since that takes two columns%s.",
                         field.count < comparison->column_count ? " without a warning" : "");
    size_t least = statistics_least_samples(pairs_in(&field));
    if (field.runs < least)
        return formatted("none, since it takes %zu runs to tell %zu columns apart from noise.",
                         least, field.count);
    char *text;
    size_t size;
    FILE *stream = allocated(open_memstream(&text, &size));
    if (field.count < comparison->column_count)
        fputs("among the columns without a warning, ", stream);
    print_findings(comparison, &field, stream);
    fclose(stream);
    return allocated(text);
}

#include "cli/compare/remarks.h"

#include <string.h>

#include "cli/compare/figures.h"
#include "cli/support.h"

#define ADD(sentences, ...) \
    json_array_append_new(sentences, json_taken_text(formatted(__VA_ARGS__)))

json_t *remarks_problems(const struct comparison *comparison, const struct column *column) {
    json_t *problems = allocated(json_array());
    const struct proof *proof = &column->proof;
    if (column->failure) ADD(problems, "%s", column->failure);
    if (proof->stray)
        ADD(problems, "%s took %s from %s, not from %s, which cannot see that heap", proof->stray,
            proof->new_provider ? "operator new" : "malloc",
            proof->new_provider ? proof->new_provider : proof->provider, column->library);
    if (proof->silent)
        ADD(problems,
            "%s did not report whose malloc it got: it is static, was started without LD_PRELOAD "
            "(as by sudo), or runs as a user who cannot reach Tenure's libraries or TMPDIR",
            proof->silent);
    else if (!proof->provider)
        ADD(problems, "no program reported whose malloc it got");
    if (column->output_differs && column == comparison->columns)
        ADD(problems, "the output varies from run to run; --ignore-output allows that");
    else if (column->output_differs)
        ADD(problems, "the output differs from that of the first run under %s",
            comparison->columns[0].name);
    return problems;
}

static void add_column(json_t *lines, const struct comparison *comparison,
                       const struct column *column) {
    const char *name = column->name;
    json_t *problems = remarks_problems(comparison, column);
    for (size_t i = 0; i < json_array_size(problems); i++)
        ADD(lines, "WARNING: %s: %s", name, json_string_value(json_array_get(problems, i)));
    json_decref(problems);
    if (column->compacts && !comparison->service.load)
        ADD(lines,
            "Note: %s: peak memory cannot show what compaction gains, which comes after the peak. "
            "--html draws it, and --load measures it in a server.",
            name);
    if (column->runtime)
        ADD(lines, "Note: %s: %s was preloaded too, to displace a linked operator new.", name,
            basename(column->runtime));
    if (column->other_errors)
        ADD(lines, "Note: %s: standard error differs from the first run's, and ends '%s'", name,
            column->other_errors);
    if (column->left_others)
        ADD(lines, "Note: %s: the command left processes running, which were counted and ended.",
            name);
    if (column->is_overstated)
        ADD(lines,
            "Note: %s: only root can see what some of the processes share, so those pages count "
            "more than once.",
            name);
}

static void add_bypass(json_t *lines, const struct column *column) {
    const double mebibyte = 1 << 20;
    ADD(lines,
        "Note: the program keeps its memory elsewhere, as in an allocator of its own: under %s, "
        "%.1f MiB was outside the heap and %.1f MiB in it. The memory figures say little about "
        "malloc.",
        column->name, (double)column->split.elsewhere / mebibyte,
        (double)column->split.heap / mebibyte);
}

json_t *remarks_all(const struct comparison *comparison) {
    json_t *lines = allocated(json_array());
    const struct column *columns = comparison->columns;
    ADD(lines, "Medians of %zu run%s. Ratios are to %s; lower is better%s.", comparison->runs,
        comparison->runs == 1 ? "" : "s, with their spread", columns->name,
        comparison->metric_count ? " for time, memory and faults" : "");
    if (!figures_tell_noise(comparison))
        ADD(lines, "%s cannot tell a difference from noise: that takes --runs=%zu.",
            comparison->runs == 1 ? "One run" : "So few runs", statistics_least_samples(1));
    if (comparison->service.load)
        ADD(lines,
            "CPU time, memory and faults are those of all the server's processes; settled memory "
            "is %g s after the load.",
            comparison->service.settle_seconds);
    else if (columns->proof.programs > 1)
        ADD(lines, "%zu programs ran: CPU time, memory and faults are totals.",
            columns->proof.programs);
    for (size_t i = 0; i < comparison->column_count; i++)
        add_column(lines, comparison, &columns[i]);
    const struct column *bypassed = comparison_bypassed_column(comparison);
    if (bypassed) add_bypass(lines, bypassed);
    return lines;
}

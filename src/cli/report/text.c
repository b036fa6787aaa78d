/* The text report: an overview that fits a screen, then the details, then one line to grep for. */
#include "cli/report/text.h"

#include <inttypes.h>

#include "cli/report/formats.h"
#include "cli/report/ledger.h"
#include "cli/report/misuse.h"
#include "cli/report/notes.h"
#include "cli/report/regressions.h"
#include "cli/report/words.h"

enum { LINE_WIDTH = 80 };

void text_paragraph(FILE *stream, int indent, const char *text) {
    int column = fprintf(stream, "%*s", indent, "");
    for (bool is_first = true; *text; is_first = false) {
        int length = (int)strcspn(text, " ");
        if (!is_first && column + length >= LINE_WIDTH)
            column = fprintf(stream, "\n%*s", indent + 1, "") - 1;
        column += fprintf(stream, "%s%.*s", is_first ? "" : " ", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', stream);
}

void text_note(const char *sentence, void *stream) {
    text_paragraph(stream, 0, words("Note: %s", sentence));
}

bool text_explains_layout(const struct findings *findings) {
    return findings->criteria->is_verbose || ledger_is_fragmented(findings->snapshot.ledger);
}

static void print_title(FILE *stream, const struct snapshot *snapshot) {
    const struct snapshot_process *process = snapshot->process;
    fprintf(stream, "== Tenure: %s\n", words_command(snapshot));
    fprintf(stream, "Process %" PRIu32 " (%schild of %" PRIu32 ") %s after %.2f s.\n", process->pid,
            snapshot_has(snapshot, SNAPSHOT_FORKED) ? "forked " : "", process->parent_pid,
            words_ending(snapshot), (double)process->run_nanoseconds / 1e9);
}

static void print_suppressions(FILE *stream, const struct findings *findings) {
    const struct suppressions *suppressions = &findings->criteria->suppressions;
    if (!suppressions->count) return;
    size_t unused = 0;
    fputs("\nSuppressions\n", stream);
    fprintf(stream, "  %7s %9s %13s  name\n", "matches", "blocks", "bytes");
    for (size_t i = 0; i < suppressions->count; i++) {
        const struct suppression *suppression = &suppressions->entries[i];
        const struct suppression_use *use = &findings->uses[i];
        unused += !use->matches;
        if (!use->matches) continue;
        fprintf(stream, "  %7s %9s %13s  %s (%s:%zu)\n", words_number(use->matches),
                words_number(use->amount.blocks), words_number(use->amount.bytes),
                words_printable(suppression->name), words_printable(suppression->file),
                suppression->line);
    }
    struct snapshot_amount indirect = findings->suppressed_indirectly;
    if (indirect.blocks)
        fprintf(stream, "  %7s %9s %13s  lost only through those blocks\n", "",
                words_number(indirect.blocks), words_number(indirect.bytes));
    if (unused) fprintf(stream, "  %s matched nothing.\n", words_count(unused, "suppression"));
}

static void print_summary(FILE *stream, const struct findings *findings) {
    const struct snapshot *snapshot = &findings->snapshot;
    fputs("SUMMARY: ", stream);
    if (!snapshot_has_figures(snapshot)) {
        fputs("the heap could not be examined", stream);
    } else if (snapshot->misuse_count) {
        fputs(misuse_words(snapshot->misuse), stream);
    } else if (!snapshot_has(snapshot, SNAPSHOT_HAS_LEAK_KINDS)) {
        fprintf(stream, "%s in use", words_amount(findings_total(findings, KINDS_ALL)));
    } else {
        for (int kind = 0; kind < LEAK_KIND_COUNT; kind++)
            fprintf(stream, "%s%s %s", kind ? ", " : "",
                    words_amount(snapshot->totals->kinds[kind]), kind_phrases[kind]);
        if (findings->suppressed.blocks)
            fprintf(stream, ", %s suppressed", words_amount(findings->suppressed));
        fputs(words_when_examined(snapshot), stream);
    }
    fprintf(stream, " (process %" PRIu32 ")\n", snapshot->process->pid);
}

void text_write(FILE *stream, const struct findings *findings, const struct settings *settings) {
    words_shorten_names(!settings->criteria.is_verbose);
    print_title(stream, &findings->snapshot);
    notes_on_figures(findings, text_note, stream);
    if (findings->snapshot.misuse_count) misuse_print(stream, findings);
    /* The leaks of a program that was cut short would only distract. */
    if (snapshot_has_figures(&findings->snapshot) &&
        (!findings->snapshot.misuse_count || settings->criteria.is_verbose)) {
        if (regressions_apply(findings, settings)) regressions_print(stream, findings, settings);
        text_overview(stream, findings, settings);
        if (!settings->totals_only) text_sites(stream, findings, settings);
        if (!settings->totals_only && !snapshot_is_of_tally(&findings->snapshot) &&
            text_explains_layout(findings))
            text_occupancy(stream, &findings->snapshot, settings);
        print_suppressions(stream, findings);
    }
    fputc('\n', stream);
    notes_on_names(findings, text_note, stream);
    print_summary(stream, findings);
    words_shorten_names(false);
}

void text_write_brief(FILE *stream, const struct findings *findings) {
    print_title(stream, &findings->snapshot);
    print_summary(stream, findings);
}

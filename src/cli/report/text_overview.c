/* The first screen: what leaked, where the memory went, and whose doing both are. */
#include <stdlib.h>

#include "cli/report/compaction.h"
#include "cli/report/ledger.h"
#include "cli/report/text.h"
#include "cli/report/words.h"

enum { OVERVIEW_SITES = 3 };

static const char full_bar[] = "################";

static void print_culprits(FILE *stream, const struct findings *findings, unsigned measure,
                           const char *verb) {
    struct ranking ranking = findings_rank(findings, measure);
    for (size_t i = 0; i < ranking.count && i < OVERVIEW_SITES; i++) {
        const struct snapshot_site *site = &ranking.sites[i]->sum;
        fprintf(stream, "  %10s %s %s\n", words_size(site_measure(site, measure)), verb,
                words_headline(findings, site->frame));
    }
    free(ranking.sites);
}

static void print_leaks(FILE *stream, const struct findings *findings,
                        const struct settings *settings) {
    const struct snapshot_amount *kinds = findings->snapshot.totals->kinds;
    fputs("\nLeaks\n", stream);
    for (int kind = 0; kind < LEAK_KIND_COUNT; kind++)
        fprintf(stream, "  %15s: %s\n", kind_phrases[kind], words_amount(kinds[kind]));
    if (findings->suppressed.blocks)
        fprintf(stream, "  %15s: %s\n", "suppressed", words_amount(findings->suppressed));
    unsigned shown_leaks = settings->shown_kinds & KINDS_LEAKED;
    if (!findings->site_count || !findings_total(findings, shown_leaks).blocks) return;
    fputs("The largest\n", stream);
    print_culprits(stream, findings, shown_leaks, "lost from");
}

static void print_ledger(FILE *stream, const struct snapshot_ledger *ledger) {
    fprintf(stream, "\nMemory: %s resident", words_size(ledger->resident));
    if (ledger->swapped) fprintf(stream, ", counting %s in swap", words_size(ledger->swapped));
    if (ledger->untouched)
        fprintf(stream, "; another %s is allocated but untouched", words_size(ledger->untouched));
    fputc('\n', stream);
    for (const struct ledger_part *part = ledger_parts; part < ledger_parts + LEDGER_PARTS;
         part++) {
        uint64_t bytes = ledger_bytes(ledger, part);
        double percent = bytes < ledger->resident ? percent_of(bytes, ledger->resident) : 100;
        int width = sizeof full_bar - 1;
        fprintf(stream, "  %-10s %10s %3.0f%% %-*.*s %s\n", part->label, words_size(bytes), percent,
                width, (int)(percent * width / 100 + 0.5), full_bar, part->meaning);
    }
}

static void print_compaction(FILE *stream, const struct snapshot_compaction *compaction) {
    fprintf(stream, "\nCompaction: %s\n", compaction_summary(compaction));
    for (size_t i = 0; i < PIN_REASONS; i++) {
        struct pin_reason pin = compaction_pin(compaction, i);
        if (pin.bytes)
            fprintf(stream, "  %10s left alone: %s\n", words_size(pin.bytes), pin.meaning);
    }
}

void text_overview(FILE *stream, const struct findings *findings, const struct settings *settings) {
    const struct snapshot *snapshot = &findings->snapshot;
    const struct snapshot_ledger *ledger = snapshot->ledger;
    if (snapshot_has(snapshot, SNAPSHOT_HAS_LEAK_KINDS)) print_leaks(stream, findings, settings);
    print_ledger(stream, ledger);
    if (ledger_is_fragmented(ledger)) {
        fprintf(stream, "\nFragmentation: %s of scattered blocks keep %s of free memory resident\n",
                words_size(ledger->live + ledger->leaked), words_size(ledger->pinned));
        print_culprits(stream, findings, MEASURE_PINNED, "pinned by survivors from");
    }
    if (snapshot->compaction_count) print_compaction(stream, snapshot->compaction);
    const char *verdict = words_verdict(findings);
    if (!verdict) return;
    fputc('\n', stream);
    text_paragraph(stream, 0, words("Collect mode: %s", verdict));
    print_culprits(stream, findings, MEASURE_HIDDEN, "hidden, from");
}

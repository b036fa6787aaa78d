/* The first screen: what leaked, how high the heap rose, where the memory is, and whose doing each
 * of these is. The topic that accounts for the most memory comes first. */
#include <stdlib.h>

#include "cli/progress.h"
#include "cli/report/compaction.h"
#include "cli/report/history.h"
#include "cli/report/ledger.h"
#include "cli/report/text.h"
#include "cli/report/words.h"
#include "cli/support.h"

/* Less memory than this is nobody's problem. A leak is a bug, and counts many times its size. */
enum { OVERVIEW_SITES = 3, NOTABLE_BYTES = 1 << 20, LEAK_WEIGHT = 16 };

static const char full_bar[] = "################";

struct overview {
    FILE *stream;
    const struct findings *findings;
    const struct settings *settings;
    bool is_leading;
};

/* One line of code is often many sites, which differ only in their callers. */
struct culprit {
    char *name;
    uint32_t frame;
    size_t rank, sites; /* the rank is that of the largest */
    uint64_t bytes, weight;
};

static int by_name(const void *first, const void *second) {
    const struct culprit *a = first, *b = second;
    return strcmp(a->name, b->name) ?: ORDER(a->rank, b->rank);
}

static int by_weight(const void *first, const void *second) {
    const struct culprit *a = first, *b = second;
    return a->weight != b->weight ? ORDER(b->weight, a->weight) : ORDER(a->rank, b->rank);
}

static struct culprit culprit_of(const struct findings *findings, const struct snapshot_site *site,
                                 unsigned measure, size_t rank) {
    struct frame frame = stacks_headline(&findings->stacks, site->frame, findings->criteria->depth);
    size_t mark = words_mark();
    char *name = frame_name(&frame),
         *whole = formatted("%s %s", name, words_location(&frame) ?: "");
    words_release(mark);
    free(name);
    return (struct culprit){
        whole, site->frame, rank, 1, site_measure(site, measure), site_weight(site, measure)};
}

/* Returns a new list, largest first, without names. */
static struct culprit *find_culprits(const struct findings *findings, unsigned measure,
                                     size_t *count) {
    struct ranking ranking = findings_rank(findings, measure);
    struct culprit *culprits = zeroed(ranking.count, sizeof *culprits);
    for (size_t i = 0; i < ranking.count; i++) {
        progress_count("naming sites", i, ranking.count);
        culprits[i] = culprit_of(findings, &ranking.sites[i]->sum, measure, i);
    }
    qsort(culprits, ranking.count, sizeof *culprits, by_name);
    *count = 0;
    for (const struct culprit *each = culprits; each < culprits + ranking.count; each++) {
        if (!*count || strcmp(culprits[*count - 1].name, each->name) != 0) {
            culprits[(*count)++] = *each;
            continue;
        }
        struct culprit *sum = &culprits[*count - 1];
        sum->sites++;
        sum->bytes += each->bytes;
        sum->weight += each->weight;
        free(each->name);
    }
    for (size_t i = 0; i < *count; i++) free(culprits[i].name);
    qsort(culprits, *count, sizeof *culprits, by_weight);
    free(ranking.sites);
    return culprits;
}

/* Only the leading topic has room for several. */
static void print_culprits(const struct overview *overview, unsigned measure, const char *verb) {
    size_t count;
    struct culprit *culprits = find_culprits(overview->findings, measure, &count);
    for (size_t i = 0; i < count && i < (overview->is_leading ? OVERVIEW_SITES : 1); i++)
        fprintf(overview->stream, "  %10s %s %s%s\n", words_size(culprits[i].bytes), verb,
                words_headline(overview->findings, culprits[i].frame),
                culprits[i].sites > 1 ? words(" in %s", words_count(culprits[i].sites, "site"))
                                      : "");
    free(culprits);
}

static void print_leaks(const struct overview *overview) {
    const struct findings *findings = overview->findings;
    FILE *stream = overview->stream;
    if (!snapshot_has(&findings->snapshot, SNAPSHOT_HAS_LEAK_KINDS)) return;
    const struct snapshot_amount *kinds = findings->snapshot.totals->kinds;
    fprintf(stream, "\nLeaks%s\n", words_when_examined(&findings->snapshot));
    for (int kind = 0; kind < LEAK_KIND_COUNT; kind++)
        fprintf(stream, "  %15s: %s\n", kind_phrases[kind], words_amount(kinds[kind]));
    if (findings->suppressed.blocks)
        fprintf(stream, "  %15s: %s\n", "suppressed", words_amount(findings->suppressed));
    unsigned shown_leaks = overview->settings->shown_kinds & KINDS_LEAKED;
    if (!findings->site_count || !findings_total(findings, shown_leaks).blocks) return;
    fputs("The largest\n", stream);
    print_culprits(overview, shown_leaks, "lost from");
}

static void print_reclaimed(const struct overview *overview) {
    struct snapshot_amount amount = overview->findings->snapshot.history->usage[USAGE_RECLAIMED];
    if (!amount.blocks) return;
    fprintf(overview->stream, "\nReclaimed: about %s in %s that the program lost\n",
            words_size(amount.bytes), words_count(amount.blocks, "block"));
    print_culprits(overview, MEASURE_USAGE + USAGE_RECLAIMED, "reclaimed from");
}

static void print_peak(const struct overview *overview) {
    const struct snapshot *snapshot = &overview->findings->snapshot;
    const struct snapshot_amount *usage = snapshot->history->usage;
    if (!snapshot->history_count) return;
    fprintf(overview->stream, "\nPeak: %s after %.2f s; %s in use %s\n",
            words_size(usage[USAGE_PEAK].bytes), (double)snapshot->history->peak_nanoseconds / 1e9,
            words_size(usage[USAGE_IN_USE].bytes),
            snapshot->process->cause == CAUSE_INSPECT      ? "now"
            : snapshot->process->cause == CAUSE_NEAR_LIMIT ? "then"
                                                           : "at the end");
    if (overview->is_leading) history_draw(overview->stream, snapshot);
    print_culprits(overview, MEASURE_USAGE + USAGE_PEAK, "at the peak from");
    fprintf(overview->stream, "Allocated: %s in %s, of which %.0f%% were temporary\n",
            words_size(usage[USAGE_ALLOCATED].bytes),
            words_count(usage[USAGE_ALLOCATED].blocks, "block"),
            percent_of(usage[USAGE_TEMPORARY].blocks, usage[USAGE_ALLOCATED].blocks));
}

static void print_mapped(const struct overview *overview) {
    uint64_t bytes = overview->findings->snapshot.history->usage[USAGE_MAPPED].bytes;
    if (bytes < NOTABLE_BYTES) return;
    fprintf(overview->stream, "\nMapped by the program itself: %s\n", words_size(bytes));
    print_culprits(overview, MEASURE_USAGE + USAGE_MAPPED, "mapped from");
}

static void print_ledger(const struct overview *overview) {
    const struct snapshot_ledger *ledger = overview->findings->snapshot.ledger;
    FILE *stream = overview->stream;
    if (!overview->findings->snapshot.ledger_count) return;
    fprintf(stream, "\nMemory%s: %s resident", words_when_examined(&overview->findings->snapshot),
            words_size(ledger->resident));
    if (ledger->swapped) fprintf(stream, ", counting %s in swap", words_size(ledger->swapped));
    if (ledger->untouched)
        fprintf(stream, "; another %s is allocated but untouched", words_size(ledger->untouched));
    fputc('\n', stream);
    for (const struct ledger_part *part = ledger_parts; part < ledger_parts + LEDGER_PARTS;
         part++) {
        if (!ledger_knows(&overview->findings->snapshot, part)) continue;
        uint64_t bytes = ledger_bytes(ledger, part);
        double percent = bytes < ledger->resident ? percent_of(bytes, ledger->resident) : 100;
        int width = sizeof full_bar - 1;
        fprintf(stream, "  %-10s %10s %3.0f%% %-*.*s %s\n", part->label, words_size(bytes), percent,
                width, (int)(percent * width / 100 + 0.5), full_bar, part->meaning);
    }
    if (ledger_splits_not_heap(ledger)) fprintf(stream, "    of that, %s\n", ledger_split(ledger));
}

static void print_fragmentation(const struct overview *overview) {
    const struct snapshot_ledger *ledger = overview->findings->snapshot.ledger;
    if (!ledger_is_fragmented(ledger)) return;
    fprintf(overview->stream,
            "\nFragmentation%s: %s of scattered blocks keep %s of free memory resident\n",
            words_when_examined(&overview->findings->snapshot),
            words_size(ledger->live + ledger->leaked), words_size(ledger->pinned));
    print_culprits(overview, MEASURE_PINNED, "pinned by survivors from");
}

static void print_memory(const struct overview *overview) {
    print_ledger(overview);
    print_fragmentation(overview);
}

static void print_compaction(FILE *stream, const struct snapshot_compaction *compaction) {
    fprintf(stream, "\nCompaction: %s\n", compaction_summary(compaction));
    for (size_t i = 0; i < PIN_REASONS; i++) {
        struct pin_reason pin = compaction_pin(compaction, i);
        if (pin.bytes)
            fprintf(stream, "  %10s left alone: %s\n", words_size(pin.bytes), pin.meaning);
    }
}

static double if_notable(uint64_t bytes) { return bytes < NOTABLE_BYTES ? 0 : (double)bytes; }

enum topic text_leading_topic(const struct findings *findings) {
    const struct snapshot *snapshot = &findings->snapshot;
    const struct snapshot_ledger *ledger = snapshot->ledger;
    const struct snapshot_amount *usage = snapshot->history->usage;
    /* What the peak left pinned is a matter of fragmentation, and counts for that twice over. */
    const double weights[TOPIC_COUNT] = {
        [TOPIC_LEAKS] = (double)findings_total(findings, KINDS_LEAKED).bytes * LEAK_WEIGHT,
        [TOPIC_RECLAIMED] = (double)usage[USAGE_RECLAIMED].bytes * LEAK_WEIGHT,
        [TOPIC_PEAK] = if_notable(usage[USAGE_PEAK].bytes),
        [TOPIC_MAPPED] =
            if_notable(snapshot->ledger_count && ledger->mappings < usage[USAGE_MAPPED].bytes
                           ? ledger->mappings
                           : usage[USAGE_MAPPED].bytes),
        [TOPIC_MEMORY] = ledger_is_fragmented(ledger) ? 2 * if_notable(ledger->pinned) : 0,
    };
    enum topic leading = snapshot_has(snapshot, SNAPSHOT_HAS_LEAK_KINDS) ? TOPIC_LEAKS : TOPIC_PEAK;
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        if (weights[topic] > weights[leading]) leading = topic;
    return leading;
}

void text_overview(FILE *stream, const struct findings *findings, const struct settings *settings) {
    static void (*const printers[TOPIC_COUNT])(const struct overview *) = {
        [TOPIC_LEAKS] = print_leaks,   [TOPIC_RECLAIMED] = print_reclaimed,
        [TOPIC_PEAK] = print_peak,     [TOPIC_MAPPED] = print_mapped,
        [TOPIC_MEMORY] = print_memory,
    };
    const struct snapshot *snapshot = &findings->snapshot;
    const struct overview first = {stream, findings, settings, true};
    enum topic leading = text_leading_topic(findings);
    printers[leading](&first);
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        if (topic != leading)
            printers[topic](&(struct overview){stream, findings, settings, false});
    if (snapshot->compaction_count) print_compaction(stream, snapshot->compaction);
    const char *verdict = words_verdict(findings);
    if (!verdict) return;
    fputc('\n', stream);
    text_paragraph(stream, 0, words("Collect mode: %s", verdict));
    print_culprits(&first, MEASURE_HIDDEN, "hidden, from");
}

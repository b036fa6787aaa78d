/* The lists of sites, each with its stack. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/progress.h"
#include "cli/report/ledger.h"
#include "cli/report/text.h"
#include "cli/report/words.h"

struct list {
    FILE *stream;
    const struct findings *findings;
    const struct settings *settings;
    const char *title;
    unsigned measure;
    enum leak_kind kind; /* of a list by leak kind */
    size_t limit;
    void (*print)(const struct list *list, const struct site *site);
};

static void print_heading(const struct list *list, const struct site *site, const char *figures) {
    fprintf(list->stream, "\n  %s from %s [site %s]\n", figures,
            words_headline(list->findings, site->sum.frame), words_id(site->id));
}

void text_suppression(FILE *stream, const struct findings *findings,
                      const struct settings *settings, const struct snapshot_site *site,
                      enum leak_kind kind) {
    char *text = suppression_generate(findings, site, kind, settings->generated);
    if (text) fputs(text, stream);
    free(text);
}

void text_path(FILE *stream, const struct findings *findings, const struct snapshot_path *path) {
    fprintf(stream, "    kept alive by %s\n", words_root(findings, path));
    for (size_t i = 0; i < path->step_count; i++) {
        const struct snapshot_step *step = &findings->snapshot.steps[path->first_step + i];
        if (step->omitted_blocks)
            fprintf(stream, "      -> %s\n", words_count(step->omitted_blocks, "more block"));
        const char *blocks = step->blocks > 1
                                 ? words("a chain of %s blocks", words_number(step->blocks))
                                 : words_count(step->bytes, "byte");
        if (i + 1 == path->step_count)
            fprintf(stream, "      -> %s from this site\n", blocks);
        else
            fprintf(stream, "      -> %s from %s, at +%" PRIu64 "\n", blocks,
                    words_headline(findings, step->frame), step->pointer_offset);
    }
}

static void print_kind(const struct list *list, const struct site *site) {
    const struct snapshot_site *sum = &site->sum;
    const uint64_t *ages = sum->generation_bytes;
    print_heading(list, site,
                  words("%s %s", words_amount(sum->kinds[list->kind]), kind_phrases[list->kind]));
    text_stack(list->stream, list->findings, sum);
    if (list->kind == LEAK_DEFINITE && sum->held_indirect_bytes)
        fprintf(list->stream, "    and through them %s more\n",
                words_count(sum->held_indirect_bytes, "byte"));
    if (list->kind == LEAK_REACHABLE) {
        if (text_explains_layout(list->findings))
            fprintf(list->stream,
                    "    by generation: %s in 0 (newest), %s in 1, %s in 2 (oldest)\n",
                    words_size(ages[0]), words_size(ages[1]), words_size(ages[2]));
        if (site->path) text_path(list->stream, list->findings, site->path);
    }
    if (list->settings->shown_kinds >> list->kind & 1 &&
        settings_prints_suppressions(list->settings))
        text_suppression(list->stream, list->findings, list->settings, sum, list->kind);
}

static void print_pinning(const struct list *list, const struct site *site) {
    print_heading(list, site,
                  words("%s pinned by %s", words_size(site->sum.pinned_bytes),
                        words_amount(amounts_sum(site->sum.kinds, KINDS_ALL))));
    text_stack(list->stream, list->findings, &site->sum);
}

static void print_hidden(const struct list *list, const struct site *site) {
    print_heading(list, site, words("%s hidden", words_amount(site->sum.hidden)));
    text_stack(list->stream, list->findings, &site->sum);
}

static void print_usage(const struct list *list, const struct site *site) {
    static const char *const phrases[USAGE_COUNT] = {[USAGE_IN_USE] = "in use",
                                                     [USAGE_PEAK] = "at the peak",
                                                     [USAGE_ALLOCATED] = "allocated",
                                                     [USAGE_TEMPORARY] = "temporary",
                                                     [USAGE_RECLAIMED] = "reclaimed"};
    enum usage usage = list->measure - MEASURE_USAGE;
    struct snapshot_amount amount = site->sum.usage[usage];
    print_heading(list, site,
                  usage == USAGE_MAPPED ? words("%s mapped", words_count(amount.bytes, "byte"))
                                        : words("%s %s", words_amount(amount), phrases[usage]));
    text_stack(list->stream, list->findings, &site->sum);
}

static void print_list(struct list list) {
    struct ranking ranking = findings_rank(list.findings, list.measure);
    size_t shown = ranking.count < list.limit ? ranking.count : list.limit;
    if (shown) fprintf(list.stream, "\n%s: %s\n", list.title, words_count(ranking.count, "site"));
    for (size_t i = 0; i < shown; i++) {
        progress_count("naming sites", i, shown);
        size_t mark = words_mark();
        list.print(&list, ranking.sites[i]);
        words_release(mark);
    }
    uint64_t rest = 0;
    for (size_t i = shown; i < ranking.count; i++)
        rest += site_measure(&ranking.sites[i]->sum, list.measure);
    if (shown < ranking.count)
        fprintf(list.stream, "\n  ... and %s in %s; --top=0 shows all.\n", words_size(rest),
                words_count(ranking.count - shown, "more site"));
    free(ranking.sites);
}

static size_t limit_for(const struct settings *settings, enum leak_kind kind) {
    bool is_shown = settings->shown_kinds >> kind & 1;
    /* A file of suppressions is of no use unless it is complete. */
    if (is_shown && settings_prints_suppressions(settings)) return SIZE_MAX;
    if (!settings->chose_kinds && KINDS_LIVE >> kind & 1) return settings->top_others;
    return is_shown ? settings->top_leaks : 0;
}

static void print_usage_list(FILE *stream, const struct findings *findings,
                             const struct settings *settings, enum usage usage) {
    static const char *const titles[USAGE_COUNT] = {"In use",    "At the peak", "Allocated in all",
                                                    "Temporary", "Mapped",      "Reclaimed"};
    print_list((struct list){stream, findings, settings, titles[usage], MEASURE_USAGE + usage,
                             .limit = settings->top_others, .print = print_usage});
}

void text_sites(FILE *stream, const struct findings *findings, const struct settings *settings) {
    static const char *const titles[] = {"Definitely lost", "Indirectly lost", "Possibly lost",
                                         "Still reachable"};
    print_list((struct list){stream, findings, settings, "Unreachable, and freed later",
                             MEASURE_HIDDEN, .limit = settings->top_leaks, .print = print_hidden});
    /* Whoever names kinds of leak, or wants suppressions, is after leaks alone. */
    bool shows_usage = !settings->chose_kinds && !settings->generated;
    enum topic topic = text_leading_topic(findings);
    enum usage leading = topic == TOPIC_PEAK        ? USAGE_PEAK
                         : topic == TOPIC_RECLAIMED ? USAGE_RECLAIMED
                         : topic == TOPIC_MAPPED    ? USAGE_MAPPED
                                                    : USAGE_COUNT;
    bool has_kinds = snapshot_has(&findings->snapshot, SNAPSHOT_HAS_LEAK_KINDS);
    if (shows_usage && leading != USAGE_COUNT)
        print_usage_list(stream, findings, settings, leading);
    if (!has_kinds) print_usage_list(stream, findings, settings, USAGE_IN_USE);
    for (enum leak_kind kind = 0; has_kinds && kind < LEAK_KIND_COUNT; kind++) {
        size_t limit = limit_for(settings, kind);
        if (limit)
            print_list((struct list){stream, findings, settings, titles[kind], 1U << kind, kind,
                                     limit, print_kind});
    }
    if (ledger_is_fragmented(findings->snapshot.ledger))
        print_list((struct list){stream, findings, settings, "Pinning free memory", MEASURE_PINNED,
                                 .limit = settings->top_others, .print = print_pinning});
    for (enum usage usage = USAGE_PEAK; shows_usage && usage < USAGE_COUNT; usage++)
        if (usage != leading) print_usage_list(stream, findings, settings, usage);
}

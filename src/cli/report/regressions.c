#include "cli/report/regressions.h"

#include <stdlib.h>

#include "cli/report/data.h"
#include "cli/report/text.h"
#include "cli/report/words.h"
#include "cli/support.h"

static int by_growth(const void *first, const void *second) {
    const struct regression *a = first, *b = second;
    int order =
        ORDER((int64_t)(b->now.bytes - b->before.bytes), (int64_t)(a->now.bytes - a->before.bytes));
    return order ? order : ORDER(a->site.id, b->site.id);
}

struct regressions regressions_find(const struct findings *findings,
                                    const struct settings *settings) {
    unsigned kinds = settings->error_kinds;
    struct regressions found = {.before = amounts_sum(settings->baseline.totals.kinds, kinds),
                                .now = findings_total(findings, kinds)};
    /* Estimates differ from run to run, which leaves only the totals to compare. */
    if (findings->snapshot.process->sample_bytes) return found;
    size_t count;
    struct site *sites = findings_by_key(findings, kinds, &count);
    for (size_t i = 0; i < count; i++) {
        struct known_site known = baseline_find(&settings->baseline, sites[i].id);
        struct regression each = {sites[i], amounts_sum(known.kinds, kinds),
                                  amounts_sum(sites[i].sum.kinds, kinds)};
        if (amount_has_grown(each.before, each.now)) APPEND(found.list, found.count, each);
    }
    free(sites);
    if (found.list) qsort(found.list, found.count, sizeof *found.list, by_growth);
    return found;
}

bool regressions_are_worse(struct regressions found) {
    return found.count || amount_has_grown(found.before, found.now);
}

const char *regressions_verdict(struct regressions found) {
    if (found.count) return words("%s new or grown", words_count(found.count, "leak"));
    return regressions_are_worse(found) ? "more is leaked" : "no leak is new or has grown";
}

bool regressions_exist(const struct findings *findings, const struct settings *settings) {
    struct regressions found = regressions_find(findings, settings);
    free(found.list);
    return regressions_are_worse(found);
}

void regressions_print(FILE *stream, const struct findings *findings,
                       const struct settings *settings) {
    struct regressions found = regressions_find(findings, settings);
    fprintf(stream, "\nAgainst the baseline: %s\n  %s then, %s now\n", regressions_verdict(found),
            words_amount(found.before), words_amount(found.now));
    for (size_t i = 0; i < found.count && i < settings->top_leaks; i++) {
        const struct regression *each = &found.list[i];
        size_t mark = words_mark();
        fprintf(stream, "\n  %s %s from %s\n",
                each->before.blocks ? words("Grown from %s to", words_amount(each->before))
                                    : "New:",
                words_amount(each->now), words_headline(findings, each->site.sum.frame));
        text_stack(stream, findings, &each->site.sum);
        words_release(mark);
    }
    if (found.count > settings->top_leaks) fputs("\n  --top=0 shows all.\n", stream);
    free(found.list);
}

json_t *regressions_json(const struct findings *findings, const struct settings *settings) {
    if (!regressions_apply(findings, settings)) return json_null();
    struct regressions found = regressions_find(findings, settings);
    json_t *grown = json_array();
    for (size_t i = 0; i < found.count; i++)
        json_array_append_new(grown, json_pack("{ss so so}", "key", words_id(found.list[i].site.id),
                                               "old", data_amount(found.list[i].before), "new",
                                               data_amount(found.list[i].now)));
    free(found.list);
    return json_pack("{sb so}", "is_worse", regressions_are_worse(found), "grown", grown);
}

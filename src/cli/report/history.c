#include "cli/report/history.h"

#include <stdlib.h>

#include "cli/report/data.h"
#include "cli/report/words.h"
#include "cli/support.h"

enum { CHART_COLUMNS = 64, CHART_ROWS = 3 };

const char *const usage_keys[USAGE_COUNT] = {"in_use",    "peak",   "allocated",
                                             "temporary", "mapped", "reclaimed"};

struct share {
    uint64_t id, bytes;
    uint32_t frame;
};

static int by_bytes(const void *first, const void *second) {
    const struct share *a = first, *b = second;
    return a->bytes != b->bytes ? ORDER(b->bytes, a->bytes) : ORDER(a->id, b->id);
}

static json_t *shares_json(const struct findings *findings, const struct snapshot_point *point) {
    struct share shares[POINT_SITES];
    size_t count = 0;
    for (size_t i = 0; i < POINT_SITES; i++) {
        uint32_t frame = point->frames[i];
        if (!point->site_bytes[i] || (!frame && findings->snapshot.process->sample_bytes)) continue;
        uint64_t id = stacks_hash(&findings->stacks, frame, findings->criteria->depth);
        size_t at = 0;
        while (at < count && shares[at].id != id) at++;
        if (at == count) shares[count++] = (struct share){id, 0, frame};
        shares[at].bytes += point->site_bytes[i];
    }
    qsort(shares, count, sizeof *shares, by_bytes);
    json_t *sites = json_array();
    for (const struct share *share = shares; share < shares + count; share++)
        json_array_append_new(sites, json_pack("{ss so so}", "id", words_id(share->id), "name",
                                               json_text(words_headline(findings, share->frame)),
                                               "bytes", data_number(share->bytes)));
    return sites;
}

static json_t *timeline_json(const struct findings *findings) {
    const struct snapshot *snapshot = &findings->snapshot;
    json_t *timeline = json_array();
    for (size_t i = 0; i < snapshot->point_count; i++) {
        const struct snapshot_point *point = &snapshot->points[i];
        size_t mark = words_mark();
        json_array_append_new(
            timeline,
            json_pack("{sf so so so}", "seconds",
                      (double)i * (double)snapshot->history->point_nanoseconds / 1e9, "bytes",
                      data_number(point->bytes), "mapped_bytes", data_number(point->mapped_bytes),
                      "sites", shares_json(findings, point)));
        words_release(mark);
    }
    return timeline;
}

static json_t *usage_json(const struct snapshot *snapshot, const struct snapshot_amount usage[]) {
    json_t *object = json_object();
    for (int each = USAGE_PEAK; each < USAGE_COUNT; each++)
        json_object_set_new(object, usage_keys[each],
                            snapshot->history_count &&
                                    (each != USAGE_MAPPED || snapshot_counts_all(snapshot))
                                ? data_amount(usage[each])
                                : json_null());
    return object;
}

json_t *history_json(const struct findings *findings) {
    const struct snapshot *snapshot = &findings->snapshot;
    const struct snapshot_history *history = snapshot->history;
    json_t *object = usage_json(snapshot, history->usage);
    json_object_set_new(object, "timeline",
                        snapshot->history_count ? timeline_json(findings) : json_null());
    if (snapshot->history_count)
        json_object_update_new(
            json_object_get(object, usage_keys[USAGE_PEAK]),
            json_pack("{sf so}", "seconds", (double)history->peak_nanoseconds / 1e9, "error_bytes",
                      snapshot_counts_all(snapshot) ? data_number(history->error_bytes)
                                                    : json_null()));
    return object;
}

json_t *history_site_json(const struct findings *findings, const struct snapshot_site *site) {
    json_t *object = usage_json(&findings->snapshot, site->usage);
    json_object_set_new(object, usage_keys[USAGE_IN_USE], data_amount(site->usage[USAGE_IN_USE]));
    return object;
}

static uint64_t highest_in(const struct snapshot *snapshot, size_t column) {
    size_t first = column * snapshot->point_count / CHART_COLUMNS;
    size_t end = (column + 1) * snapshot->point_count / CHART_COLUMNS;
    uint64_t highest = snapshot->points[first].bytes;
    for (size_t i = first; i < end; i++)
        if (snapshot->points[i].bytes > highest) highest = snapshot->points[i].bytes;
    return highest;
}

void history_draw(FILE *stream, const struct snapshot *snapshot) {
    static const char fillings[] = " .:#";
    enum { FULL = sizeof fillings - 2 };
    uint64_t peak = snapshot->history->usage[USAGE_PEAK].bytes;
    for (int row = CHART_ROWS; row-- > 0;) {
        fprintf(stream, "  %10s |", row == CHART_ROWS - 1 ? words_size(peak) : row ? "" : "0");
        for (size_t column = 0; column < CHART_COLUMNS; column++) {
            double height = percent_of(highest_in(snapshot, column), peak) / 100 * CHART_ROWS - row;
            fputc(fillings[height <= 0   ? 0
                           : height >= 1 ? FULL
                                         : (int)(height * FULL + 0.5)],
                  stream);
        }
        fputs("|\n", stream);
    }
}

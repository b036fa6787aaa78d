/* The page's sites. Stacks share their outer calls, as in the snapshot, and each place in the code
 * is named once, so the page holds every frame of every stack and is smaller than the snapshot. */
#include <search.h>
#include <stdlib.h>

#include "cli/findings/matching.h"
#include "cli/findings/wrappers.h"
#include "cli/progress.h"
#include "cli/report/data.h"
#include "cli/report/history.h"
#include "cli/report/html_data.h"
#include "cli/report/regressions.h"
#include "cli/report/words.h"
#include "cli/support.h"
#include "cli/symbols/names.h"

/* A real frame, with the calls inlined in it. They follow one another in the page's list. */
struct place {
    struct frames frames;
    size_t first;
};

struct writer {
    FILE *stream;
    const struct findings *findings;
    void *places; /* a tree, by address */
};

static int by_address(const void *first, const void *second) {
    const struct frame *a = ((const struct place *)first)->frames.entries;
    const struct frame *b = ((const struct place *)second)->frames.entries;
    return a->offset != b->offset ? ORDER(a->offset, b->offset)
                                  : ORDER((uintptr_t)a->module, (uintptr_t)b->module);
}

static const struct place *find_place(const struct writer *writer, struct frames frames) {
    struct place *const *found = tfind(&(struct place){frames, 0}, &writer->places, by_address);
    return found ? *found : NULL;
}

static json_t *printable_json(const char *text) {
    return json_text(text ? words_printable(text) : NULL);
}

static json_t *frame_json(const struct frame *frame) {
    size_t mark = words_mark();
    char *whole = frame_name(frame), *brief = name_shortened(whole);
    const char *path = frame->file && frame->line ? frame->file : frame->module;
    const char *location = words_location(frame);
    json_t *row = json_pack(
        "[o o o o b b]", printable_json(brief), printable_json(strcmp(whole, brief) ? whole : NULL),
        printable_json(location),
        printable_json(location && path ? words("%.*s", (int)(basename(path) - path), path) : ""),
        frame->inlined, wrappers_is_standard(frame));
    free(whole);
    free(brief);
    words_release(mark);
    return row;
}

static void write_frames(struct writer *writer) {
    const struct findings *findings = writer->findings;
    struct json_stream list = html_array_begin(writer->stream, "frames");
    html_array_add(&list, frame_json(&(struct frame){.function = words_headline(findings, 0)}));
    for (uint32_t i = 1; i < findings->snapshot.frame_count; i++) {
        progress_count("naming frames", i, findings->snapshot.frame_count);
        struct frames frames = stacks_frame(&findings->stacks, i);
        if (find_place(writer, frames)) continue;
        struct place *place = zeroed(1, sizeof *place);
        *place = (struct place){frames, list.count};
        for (size_t at = 0; at < frames.count; at++)
            html_array_add(&list, frame_json(&frames.entries[at]));
        allocated(tsearch(place, &writer->places, by_address));
    }
    html_array_end(&list);
}

/* Returns a new flag for each frame: whether it only leads to main. */
static bool *find_startup(const struct stacks *stacks) {
    const struct snapshot_frame *frames = stacks->snapshot->frames;
    bool *is_startup = zeroed(stacks->snapshot->frame_count, sizeof *is_startup);
    for (uint32_t i = 1; i < stacks->snapshot->frame_count; i++) {
        uint32_t caller = frames[i].caller;
        if (stacks_is_below_main(stacks, i)) is_startup[i] = is_startup[caller] = true;
        /* In a stripped C library, main's caller has no name. */
        else if (is_startup[frames[caller].caller] && stacks_is_main(stacks, i))
            is_startup[caller] = true;
    }
    return is_startup;
}

static void write_calls(const struct writer *writer) {
    const struct stacks *stacks = &writer->findings->stacks;
    bool *is_startup = find_startup(stacks);
    struct json_stream list = html_array_begin(writer->stream, "call-callers");
    for (uint32_t i = 0; i < stacks->snapshot->frame_count; i++) {
        uint32_t caller = stacks->snapshot->frames[i].caller;
        html_array_add_number(&list, !i || is_startup[caller] ? 0 : caller);
    }
    html_array_end(&list);
    list = html_array_begin(writer->stream, "call-frames");
    for (uint32_t i = 0; i < stacks->snapshot->frame_count; i++)
        html_array_add_number(&list, i ? find_place(writer, stacks_frame(stacks, i))->first : 0);
    html_array_end(&list);
    free(is_startup);
}

/* Its index in the page's frames. */
static size_t headline_of(const struct writer *writer, uint32_t stack) {
    if (!stack) return 0;
    const struct findings *findings = writer->findings;
    struct frame frame = stacks_headline(&findings->stacks, stack, findings->criteria->depth);
    const struct place *place = find_place(writer, (struct frames){&frame, 1});
    size_t at = place->frames.count - 1;
    while (at && (place->frames.entries[at].function != frame.function ||
                  place->frames.entries[at].line != frame.line))
        at--;
    return place->first + at;
}

static void write_identities(const struct writer *writer) {
    const struct findings *findings = writer->findings;
    struct json_stream list = html_array_begin(writer->stream, "sites");
    for (size_t i = 0; i < findings->site_count; i++) {
        const struct site *site = &findings->sites[i];
        progress_count("naming sites", i, findings->site_count);
        size_t mark = words_mark();
        json_t *row = json_pack("[s o s]", words_id(site->id),
                                data_number(headline_of(writer, site->sum.frame)),
                                allocator_name(site->sum.allocator));
        if (site->path) json_array_append_new(row, data_path(findings, site->path));
        html_array_add(&list, row);
        words_release(mark);
    }
    html_array_end(&list);
}

static int by_id(const void *id, const void *site) {
    return ORDER(*(const uint64_t *)id, ((const struct site *)site)->id);
}

static void write_stacks(const struct writer *writer) {
    const struct findings *findings = writer->findings;
    const struct snapshot *snapshot = &findings->snapshot;
    struct json_stream list = html_array_begin(writer->stream, "stack-calls");
    for (size_t i = 0; i < snapshot->site_count; i++)
        html_array_add_number(&list, snapshot->sites[i].frame);
    html_array_end(&list);
    list = html_array_begin(writer->stream, "stack-sites");
    for (size_t i = 0; i < snapshot->site_count; i++) {
        uint64_t id =
            stacks_hash(&findings->stacks, snapshot->sites[i].frame, findings->criteria->depth);
        const struct site *site =
            bsearch(&id, findings->sites, findings->site_count, sizeof *site, by_id);
        html_array_add_number(&list, (uint64_t)(site - findings->sites));
    }
    html_array_end(&list);
}

/* One figure of every stack, given by the first stack's. It is left out if it is always 0. */
static void write_column(const struct writer *writer, const char *key, const char *unit,
                         const uint64_t *first) {
    size_t count = writer->findings->snapshot.site_count, zeros = 0;
    enum { STRIDE = sizeof(struct snapshot_site) / sizeof *first };
    while (zeros < count && !first[zeros * STRIDE]) zeros++;
    if (zeros == count) return;
    struct json_stream list = html_array_begin(writer->stream, words("%s-%s", key, unit));
    for (size_t i = 0; i < count; i++) html_array_add_number(&list, first[i * STRIDE]);
    html_array_end(&list);
}

static void write_amounts(const struct writer *writer, const char *key,
                          const struct snapshot_amount *first) {
    write_column(writer, key, "bytes", &first->bytes);
    write_column(writer, key, "blocks", &first->blocks);
}

static void write_figures(const struct writer *writer) {
    const struct snapshot *snapshot = &writer->findings->snapshot;
    const struct snapshot_site *first = snapshot->sites;
    for (int kind = 0; kind < LEAK_KIND_COUNT; kind++)
        if (snapshot_has(snapshot, SNAPSHOT_HAS_LEAK_KINDS))
            write_amounts(writer, kind_keys[kind], &first->kinds[kind]);
    for (int each = 0; each < USAGE_COUNT; each++)
        write_amounts(writer, usage_keys[each], &first->usage[each]);
    for (int age = 0; age < SNAPSHOT_GENERATIONS; age++)
        write_column(writer, words("generation%d", age), "bytes", &first->generation_bytes[age]);
    write_amounts(writer, "hidden", &first->hidden);
    write_column(writer, "held", "bytes", &first->held_indirect_bytes);
    write_column(writer, "pinned", "bytes", &first->pinned_bytes);
}

static void write_regressions(const struct writer *writer, const struct settings *settings) {
    if (!regressions_apply(writer->findings, settings)) return;
    struct regressions found = regressions_find(writer->findings, settings);
    html_write_value(writer->stream, "baseline",
                     json_pack("{ss sb so so}", "verdict", regressions_verdict(found), "is_worse",
                               regressions_are_worse(found), "old", data_amount(found.before),
                               "new", data_amount(found.now)));
    struct json_stream list = html_array_begin(writer->stream, "grown");
    for (size_t i = 0; i < found.count; i++) {
        const struct regression *each = &found.list[i];
        const struct snapshot_site *sum = &each->site.sum;
        html_array_add(&list, json_pack("{so so ss so so}", "call", data_number(sum->frame),
                                        "headline", data_number(headline_of(writer, sum->frame)),
                                        "allocator", allocator_name(sum->allocator), "old",
                                        data_amount(each->before), "new", data_amount(each->now)));
    }
    html_array_end(&list);
    free(found.list);
}

void html_write_sites(FILE *stream, const struct findings *findings,
                      const struct settings *settings) {
    struct writer writer = {stream, findings, NULL};
    write_frames(&writer);
    write_calls(&writer);
    write_identities(&writer);
    write_stacks(&writer);
    write_figures(&writer);
    write_regressions(&writer, settings);
    tdestroy(writer.places, free);
}

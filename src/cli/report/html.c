/* One page that needs no other file: page.html, page.css and page.js, with the report as JSON. */
#include <stdlib.h>

#include "cli/report/compaction.h"
#include "cli/report/data.h"
#include "cli/report/formats.h"
#include "cli/report/ledger.h"
#include "cli/report/settings.h"
#include "cli/report/text.h"
#include "cli/report/words.h"
#include "cli/support.h"

/* These keep the page quick to open, however large the heap. A call or a tile that is left out or
 * merged would be about a pixel wide. */
enum { TOP_SITES = 500, FLAME_RESOLUTION = 2000, MAP_TILES = 4000 };

#define EMBED(name, file)                                                                         \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" PAGE_DIRECTORY "/" file "\"\n.byte 0\n" \
            ".popsection")

EMBED(page_markup, "page.html");
EMBED(page_style, "page.css");
EMBED(page_script, "page.js");
__attribute__((visibility("hidden"))) extern const char page_markup[], page_style[], page_script[];

/* The page offers every weight but the first. */
static const struct flag_choice *const flame_measures = site_weights + 1;
enum { FLAME_MEASURES = SITE_WEIGHT_COUNT - 1 };

/* A frame, with the bytes of all the stacks through it. That of index 0 is the root. */
struct call {
    uint64_t bytes[FLAME_MEASURES];
    bool is_startup; /* main has not been called yet */
};

static struct call *sum_calls(const struct snapshot *snapshot) {
    struct call *calls = zeroed(snapshot->frame_count, sizeof *calls);
    for (size_t m = 0; m < FLAME_MEASURES; m++) {
        for (size_t i = 0; i < snapshot->site_count; i++)
            calls[snapshot->sites[i].frame].bytes[m] +=
                site_measure(&snapshot->sites[i], flame_measures[m].value);
        for (size_t i = snapshot->frame_count; i-- > 1;)
            calls[snapshot->frames[i].caller].bytes[m] += calls[i].bytes[m];
    }
    return calls;
}

static bool is_visible(const struct call *call, const struct call *root) {
    for (size_t m = 0; m < FLAME_MEASURES; m++)
        if (call->bytes[m] > root->bytes[m] / FLAME_RESOLUTION) return true;
    return false;
}

static void find_startup(struct call *calls, const struct stacks *stacks) {
    calls->is_startup = true;
    for (uint32_t i = 1; i < stacks->snapshot->frame_count; i++)
        if (is_visible(&calls[i], calls) && stacks_is_below_main(stacks, i))
            calls[i].is_startup = calls[stacks->snapshot->frames[i].caller].is_startup = true;
}

/* Outermost first. */
static json_t *names_json(const struct stacks *stacks, uint32_t index) {
    json_t *names = json_array();
    struct frames frames = stacks_frame(stacks, index);
    for (size_t i = frames.count; i-- > 0;)
        json_array_append_new(names, json_taken_text(frame_name(&frames.entries[i])));
    return names;
}

static json_t *flame_json(const struct findings *findings) {
    const struct snapshot *snapshot = &findings->snapshot;
    struct call *calls = sum_calls(snapshot);
    find_startup(calls, &findings->stacks);
    json_t *flame = json_array();
    for (uint32_t i = 0; i < snapshot->frame_count; i++) {
        if (i && !is_visible(&calls[i], calls)) continue;
        json_t *names = calls[i].is_startup ? json_array() : names_json(&findings->stacks, i);
        json_t *call = json_pack("{so so so}", "frame", data_number(i), "caller",
                                 data_number(snapshot->frames[i].caller), "names", names);
        for (size_t m = 0; m < FLAME_MEASURES; m++)
            json_object_set_new(call, flame_measures[m].word, data_number(calls[i].bytes[m]));
        json_array_append_new(flame, call);
    }
    free(calls);
    return flame;
}

/* One cell, or a run of cells that are too small to see. */
struct tile {
    const struct snapshot_cell *first;
    size_t cells;
    struct snapshot_ledger sum;
};

static void tile_add(struct tile *tile, const struct snapshot_cell *cell) {
    if (!tile->cells++) tile->first = cell;
    tile->sum.resident += cell->resident;
    tile->sum.live += cell->live;
    tile->sum.leaked += cell->leaked;
    tile->sum.pinned += cell->pinned;
    uint64_t rest = cell->resident - cell->live - cell->leaked - cell->pinned;
    /* A cell does not tell these two apart, so the commoner one stands for both. */
    *(cell->use == CELL_FREE ? &tile->sum.releasable : &tile->sum.rounding) += rest;
}

static const char *tile_words(const struct tile *tile) {
    if (tile->cells > 1) return words_count(tile->cells, "extent");
    switch (tile->first->use) {
    case CELL_ARENA:
        return words("arena of %s blocks", words_size(tile->first->slot_bytes));
    case CELL_LARGE:
        return "large block";
    case CELL_FREE:
        return "free extent";
    default:
        return "unknown";
    }
}

static json_t *map_json(const struct snapshot *snapshot) {
    uint64_t resident = 0;
    for (size_t i = 0; i < snapshot->cell_count; i++) resident += snapshot->cells[i].resident;
    json_t *map = json_array();
    for (size_t i = 0; i < snapshot->cell_count;) {
        struct tile tile = {0};
        for (; i < snapshot->cell_count && tile.sum.resident <= resident / MAP_TILES; i++)
            if (snapshot->cells[i].resident) tile_add(&tile, &snapshot->cells[i]);
        if (!tile.cells) break;
        json_t *object = data_ledger(&tile.sum);
        json_object_set_new(object, "what", json_text(tile_words(&tile)));
        json_object_set_new(object, "offset", data_number(tile.first->offset));
        json_array_append_new(map, object);
    }
    return map;
}

static json_t *parts_json(void) {
    json_t *parts = json_array();
    for (const struct ledger_part *part = ledger_parts; part < ledger_parts + LEDGER_PARTS; part++)
        json_array_append_new(parts, json_pack("{ss ss ss}", "key", part->key, "label", part->label,
                                               "meaning", part->meaning));
    return parts;
}

static json_t *compaction_words(const struct snapshot_compaction *compaction) {
    json_t *pins = json_object();
    for (size_t i = 0; i < PIN_REASONS; i++) {
        struct pin_reason pin = compaction_pin(compaction, i);
        json_object_set_new(pins, pin.key, json_text(pin.meaning));
    }
    return json_pack("{ss so}", "summary", compaction_summary(compaction), "pins", pins);
}

/* In JSON a '<' can only be in a string, where the escape keeps it from ending the element. */
static int write_escaped(const char *text, size_t length, void *stream) {
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '<')
            fputs("\\u003c", stream);
        else
            fputc(text[i], stream);
    }
    return 0;
}

void html_write(FILE *stream, const struct findings *findings, const struct settings *settings) {
    (void)settings;
    json_t *flame = flame_json(findings), *report = data_report(findings, TOP_SITES);
    json_t *page = allocated(json_pack("{so so so so so ss sb}", "report", report, "flame", flame,
                                       "map", map_json(&findings->snapshot), "parts", parts_json(),
                                       "site_count", data_number(findings->site_count), "ending",
                                       words_ending(&findings->snapshot), "fragmented",
                                       ledger_is_fragmented(findings->snapshot.ledger)));
    json_object_set_new(page, "compaction", compaction_words(findings->snapshot.compaction));
    json_object_set_new(page, "peak_leads",
                        json_boolean(text_leading_topic(findings) == TOPIC_PEAK));
    json_object_set_new(page, "not_heap", json_text(ledger_split(findings->snapshot.ledger)));
    fprintf(stream, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">",
            page_markup, page_style);
    json_dump_callback(page, write_escaped, stream, JSON_COMPACT);
    fprintf(stream, "</script>\n<script>\n%s</script>\n", page_script);
    json_decref(page);
}

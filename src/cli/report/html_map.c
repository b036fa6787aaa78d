/* The page's map of the heap. */
#include "cli/report/data.h"
#include "cli/report/html_data.h"
#include "cli/report/words.h"

/* A tile is then about three pixels wide, however large the heap. */
enum { MAP_TILES = 4000 };

/* One cell, or a run of cells that are too small to see. */
struct tile {
    const struct snapshot_cell *first;
    size_t cells;
    struct snapshot_ledger sum;
    uint64_t unknown; /* rounding or releasable, in a snapshot whose cells do not say which */
};

static void tile_add(struct tile *tile, const struct snapshot_cell *cell, bool is_itemised) {
    struct snapshot_ledger *sum = &tile->sum;
    if (!tile->cells++) tile->first = cell;
    sum->resident += cell->resident;
    sum->live += cell->live;
    sum->leaked += cell->leaked;
    sum->pinned += cell->pinned;
    sum->rounding += cell->rounding;
    sum->releasable += cell->releasable;
    uint64_t known = cell->live + cell->leaked + cell->pinned + cell->rounding + cell->releasable;
    uint64_t *rest = is_itemised              ? &sum->metadata
                     : cell->use == CELL_FREE ? &sum->releasable
                                              : &tile->unknown;
    if (known < cell->resident) *rest += cell->resident - known;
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

static json_t *tile_json(const struct tile *tile) {
    size_t mark = words_mark();
    json_t *parts = data_ledger(&tile->sum), *bytes;
    json_object_set_new(parts, "unknown", data_number(tile->unknown));
    const char *key;
    void *next;
    json_object_foreach_safe(parts, next, key, bytes) {
        if (!json_integer_value(bytes)) json_object_del(parts, key);
    }
    json_t *object = json_pack("{ss so so}", "what", tile_words(tile), "offset",
                               data_number(tile->first->offset), "bytes", parts);
    words_release(mark);
    return object;
}

json_t *html_map(const struct snapshot *snapshot) {
    const struct snapshot_cell *cells = snapshot->cells;
    uint64_t resident = 0;
    bool is_itemised = !snapshot->ledger->rounding && !snapshot->ledger->releasable;
    for (size_t i = 0; i < snapshot->cell_count; i++) {
        resident += cells[i].resident;
        is_itemised |= cells[i].rounding || cells[i].releasable;
    }
    json_t *map = json_array();
    for (size_t i = 0; i < snapshot->cell_count;) {
        struct tile tile = {0};
        for (; i < snapshot->cell_count && tile.sum.resident <= resident / MAP_TILES; i++)
            if (cells[i].resident) tile_add(&tile, &cells[i], is_itemised);
        if (tile.cells) json_array_append_new(map, tile_json(&tile));
    }
    return map;
}

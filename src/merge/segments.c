#include "merge/segments.h"

#include "os/area.h"
#include "world/pause.h"

struct merge_tables *merge_tables;

static size_t covered;

size_t segments_cover(void) {
    size_t span = __atomic_load_n(&space.span, __ATOMIC_ACQUIRE);
    void *area = os_area_grow(
        AREA_MERGE_TABLES, sizeof *merge_tables + span / UNIT_BYTES * sizeof(struct unit_history));
    if (area) {
        merge_tables = area;
        covered = span;
    }
    return covered;
}

struct page_mask page_mask_of(const struct arena *arena, uintptr_t page) {
    struct page_mask mask = {{0}};
    size_t slot = arena_slot_of(arena, page);
    size_t last = min_size(arena_slot_of(arena, page + PAGE_BYTES - 1) + 1, arena->slot_count);
    while ((slot = bits_find(arena->free_map, slot, last, false)) < last) {
        size_t start = excess_over(arena_slot_start(arena, slot), page);
        slot = bits_find(arena->free_map, slot, last, true);
        size_t end = min_size(arena_slot_start(arena, slot) - page, PAGE_BYTES);
        bits_set(mask.words, start / MIN_ALIGNMENT, end / MIN_ALIGNMENT);
    }
    return mask;
}

size_t page_mask_count(const struct page_mask *mask) {
    size_t count = 0;
    for (size_t word = 0; word < COUNT_OF(mask->words); word++)
        count += count_bits(mask->words[word]);
    return count;
}

bool page_mask_join(struct page_mask *mask, const struct page_mask *more) {
    uint64_t overlap = 0;
    for (size_t word = 0; word < COUNT_OF(mask->words); word++)
        overlap |= mask->words[word] & more->words[word];
    for (size_t word = 0; word < COUNT_OF(mask->words) && !overlap; word++)
        mask->words[word] |= more->words[word];
    return !overlap;
}

void segments_visit_anchors(struct range_visitor *visitor) {
    for (size_t index = 0; merge_tables && index < MAX_SEGMENTS; index++) {
        const struct segment *segment = &merge_tables->segments[index];
        if (segment->anchor)
            os_pages_visit_files(segment->anchor, segment->anchor + segment->pages * PAGE_BYTES,
                                 visitor);
    }
}

struct segment_totals segments_totals(void) {
    ASSERT_LOCKED(&pause_lock);
    struct segment_totals totals = {0};
    if (!merge_tables) return totals;
    uint64_t referred[MAX_SEGMENTS / WORD_BITS] = {0};
    for (uintptr_t unit = space.base; unit < space.base + covered; unit += UNIT_BYTES) {
        const struct unit_history *history = unit_history(unit);
        unsigned merged = space_unit_flags(PAGE_MERGED, unit), shared = merged & ~history->written;
        totals.merged_bytes += count_bits(shared) * PAGE_BYTES;
        for (; merged; merged &= merged - 1) {
            size_t segment = history->segments[lowest_bit(merged)];
            referred[segment / WORD_BITS] |= UINT64_C(1) << segment % WORD_BITS;
        }
        unsigned own = LOAD(*space_class(unit)) ? space_unit_flags(PAGE_DIRTY, unit) & ~shared : 0;
        for (; own; own &= own - 1)
            totals.unmerged_bytes[history->obstacles[lowest_bit(own)]] += PAGE_BYTES;
    }
    for (size_t index = 0; index < MAX_SEGMENTS; index++) {
        struct segment *segment = &merge_tables->segments[index];
        if (segment->pages && !bits_test(referred, index)) {
            if (segment->anchor) os_memory_unmap(segment->anchor, segment->pages * PAGE_BYTES);
            *segment = (struct segment){0};
        }
        totals.shared_bytes += segment->pages * PAGE_BYTES;
    }
    return totals;
}

#include "merge/segments.h"

#include "os/area.h"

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

bool merged_page_should_move(uintptr_t page) {
    const struct unit_history *history = unit_history(page);
    const struct segment *segment = &merge_tables->segments[history->segments[page_in_unit(page)]];
    return history->written >> page_in_unit(page) & 1 ||
           2 * segment->granules < segment->first_granules;
}

struct segment_totals segments_totals(void) {
    struct segment_totals totals = {0};
    if (!merge_tables) return totals;
    uint64_t referred[MAX_SEGMENTS / WORD_BITS] = {0};
    for (uintptr_t unit = space.base; unit < space.base + covered; unit += UNIT_BYTES) {
        if (!space_count_flag(PAGE_MERGED, unit, unit + UNIT_BYTES)) continue;
        const struct unit_history *history = unit_history(unit);
        for (size_t index = 0; index < UNIT_PAGES; index++) {
            if (!page_is_merged(unit + index * PAGE_BYTES)) continue;
            bits_set(referred, history->segments[index], history->segments[index] + 1U);
            if (!(history->written >> index & 1)) totals.merged_bytes += PAGE_BYTES;
        }
    }
    for (size_t index = 0; index < MAX_SEGMENTS; index++) {
        struct segment *segment = &merge_tables->segments[index];
        if (segment->pages && !bits_test(referred, index)) *segment = (struct segment){0};
        totals.shared_bytes += segment->pages * PAGE_BYTES;
    }
    return totals;
}

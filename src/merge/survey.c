#include "merge/survey.h"

#include "heap/slack.h"
#include "os/pages.h"

/* An arena whose merged pages were written rests this long, and twice as long each time. */
enum { FIRST_REST_SECONDS = 4, MAX_HEAT = 8 };

/* Up to here the number of mappings is bounded anyway, and memory comes before the time of fork. */
#define SMALL_HEAP_BYTES (176 * MIB)

void survey_begin(struct survey *survey) {
    survey->is_small_heap = space_dirty_bytes() <=
                            SMALL_HEAP_BYTES + LOAD(extents.large_bytes) + LOAD(extents.idle_bytes);
    for (size_t index = 0; survey->deep && index < MAX_SEGMENTS; index++)
        if (merge_tables->segments[index].counted) merge_tables->segments[index].counted = 0;
}

struct own_pages {
    struct range_visitor visitor;
    uint64_t bits;
};

static void note_own_pages(struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    size_t first = page_in_unit(start);
    bits_set(&((struct own_pages *)visitor)->bits, first, first + (end - start) / PAGE_BYTES);
}

/* One page that moved out of a run would cut it in three, so those go by segments or by arenas. */
static bool should_move(const struct survey *survey, const struct unit_history *history,
                        size_t index) {
    const struct segment *segment = &merge_tables->segments[history->segments[index]];
    size_t quarters_left = survey->forced && segment->has_runs ? 3 : 2;
    if (4 * (size_t)segment->granules <= quarters_left * segment->first_granules) return true;
    if (segment->has_runs) return count_bits(history->written) >= UNIT_PAGES * 3 / 4;
    return history->written >> index & 1 || !survey->is_small_heap;
}

uint16_t survey_pages_wanted(const struct survey *survey, const struct arena *arena) {
    unsigned merged = space_unit_flags(PAGE_MERGED, arena->start);
    unsigned wanted = arena_is_empty(arena) ? 0 : ~merged;
    for (; merged; merged &= merged - 1)
        if (should_move(survey, unit_history(arena->start), lowest_bit(merged)))
            wanted |= 1U << lowest_bit(merged);
    return (uint16_t)wanted;
}

static void survey_merged_pages(struct survey *survey, struct arena *arena,
                                struct unit_history *history) {
    struct own_pages own = {{note_own_pages}, 0};
    os_pages_visit_private(arena->start, arena->start + UNIT_BYTES, &own.visitor);
    uint16_t merged = space_unit_flags(PAGE_MERGED, arena->start), written = 0;
    bool has_pages_to_release = false;
    for (size_t index = 0; index < UNIT_PAGES; index++) {
        uintptr_t page = arena->start + index * PAGE_BYTES;
        if (!(merged >> index & 1)) continue;
        struct page_mask mask = page_mask_of(arena, page);
        struct segment *segment = &merge_tables->segments[history->segments[index]];
        size_t granules = page_mask_count(&mask);
        if (!granules)
            has_pages_to_release |= own.bits >> index & 1 || !segment->has_runs;
        else if (own.bits >> index & 1)
            written |= (uint16_t)(1U << index);
        else
            segment->counted += (uint32_t)granules;
    }
    if (written & ~history->written) {
        history->rest_until = survey->now + (FIRST_REST_SECONDS << history->heat);
        history->heat += history->heat < MAX_HEAT;
        history->is_tried = false;
    }
    history->written = written;
    if (has_pages_to_release) slack_release(arena);
}

bool survey_wants(const struct survey *survey, const struct arena *arena) {
    const struct unit_history *history = unit_history(arena->start);
    return survey->forced ||
           (history->is_quiet && !history->is_tried && survey->now >= history->rest_until);
}

void survey_arena(struct survey *survey, struct arena *arena) {
    struct unit_history *history = unit_history(arena->start);
    uint32_t seen_free = arena->free_count + 1;
    history->is_quiet = history->seen_free && seen_free >= history->seen_free;
    history->is_tried &= seen_free == history->seen_free;
    history->seen_free = seen_free;

    if (survey->deep && space_unit_flags(PAGE_MERGED, arena->start))
        survey_merged_pages(survey, arena, history);
}

void survey_weigh(struct survey *survey, const struct arena *arena) {
    unsigned wanted = survey_pages_wanted(survey, arena);
    if (survey->deep && wanted & space_unit_flags(PAGE_MERGED, arena->start))
        unit_history(arena->start)->is_tried = false;
    if (!survey_wants(survey, arena)) return;
    unsigned held = wanted & space_unit_flags(PAGE_DIRTY, arena->start);
    size_t used_bytes = (size_t)(arena->slot_count - arena->free_count) * arena->slot_bytes;
    survey->gain_bytes += excess_over(count_bits(held) * PAGE_BYTES, 2 * used_bytes);
    if (!arena_is_light(arena)) return;
    survey->wanted_pages += count_bits(held);
    survey->wanted_granules += used_bytes / MIN_ALIGNMENT * count_bits(wanted) / UNIT_PAGES;
    survey->wanted_mappings += count_bits(wanted & space_unit_flags(PAGE_MERGED, arena->start) &
                                          ~space_unit_flags(PAGE_JOINED, arena->start));
}

void survey_pass_page(struct survey *survey, uintptr_t page, size_t granules) {
    if (!page_is_light(granules)) return;
    unsigned bit = 1U << page_in_unit(page);
    uintptr_t unit = align_down(page, UNIT_BYTES);
    survey->wanted_pages -= survey->wanted_pages && space_unit_flags(PAGE_DIRTY, unit) & bit;
    survey->wanted_granules = excess_over(survey->wanted_granules, granules);
    survey->wanted_mappings -= survey->wanted_mappings && page_is_merged(page) &&
                               !(space_unit_flags(PAGE_JOINED, unit) & bit);
}

void survey_end(struct survey *survey) {
    for (size_t index = 0; survey->deep && index < MAX_SEGMENTS; index++) {
        struct segment *segment = &merge_tables->segments[index];
        if (segment->pages) segment->granules = segment->counted;
    }
}

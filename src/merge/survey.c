#include "merge/survey.h"

#include "heap/slack.h"
#include "os/pages.h"

/* An arena whose merged pages were written rests this long, and twice as long each time. */
enum { FIRST_REST_SECONDS = 4, MAX_HEAT = 8 };

void survey_begin(const struct survey *survey) {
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

static void survey_merged_pages(struct survey *survey, struct arena *arena,
                                struct unit_history *history) {
    slack_release(arena);
    struct own_pages own = {{note_own_pages}, 0};
    os_pages_visit_private(arena->start, arena->start + UNIT_BYTES, &own.visitor);
    uint16_t written = 0;
    for (size_t index = 0; index < UNIT_PAGES; index++) {
        uintptr_t page = arena->start + index * PAGE_BYTES;
        if (!page_is_merged(page)) continue;
        struct page_mask mask = page_mask_of(arena, page);
        if (own.bits >> index & 1)
            written |= (uint16_t)(1U << index);
        else
            merge_tables->segments[history->segments[index]].counted +=
                (uint32_t)page_mask_count(&mask);
        if (merged_page_should_move(page)) history->is_tried = false;
    }
    if (written & ~history->written) {
        history->rest_until = survey->now + (FIRST_REST_SECONDS << history->heat);
        history->heat += history->heat < MAX_HEAT;
        history->is_tried = false;
    }
    history->written = written;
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

    uintptr_t end = arena->start + UNIT_BYTES;
    bool has_merged = space_count_flag(PAGE_MERGED, arena->start, end) != 0;
    if (has_merged && survey->deep) survey_merged_pages(survey, arena, history);
    if (!survey_wants(survey, arena)) return;
    size_t own_bytes = space_count_flag(PAGE_DIRTY, arena->start, end);
    for (uintptr_t page = arena->start; has_merged && page < end; page += PAGE_BYTES)
        if (page_is_merged(page) && !merged_page_should_move(page)) own_bytes -= PAGE_BYTES;
    size_t used_bytes = (size_t)(arena->slot_count - arena->free_count) * arena->slot_bytes;
    survey->gain_bytes += excess_over(own_bytes, 2 * used_bytes);
}

void survey_end(struct survey *survey) {
    for (size_t index = 0; survey->deep && index < MAX_SEGMENTS; index++) {
        struct segment *segment = &merge_tables->segments[index];
        if (segment->pages) segment->granules = segment->counted;
    }
}

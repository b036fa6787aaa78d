#include "gc/remembered.h"

#include "gc/mark.h"
#include "heap/large.h"
#include "os/tracking.h"

/* Less of a mapping than this is quicker to scan each time than to track. */
#define MIN_TRACKED_ROOT_BYTES MIB

/* A pointer may straddle a written page and its protected neighbour. */
enum { MARGIN = CPU_FILTER_STEP };

struct page_walk {
    struct range_visitor visitor;
    uintptr_t start, end; /* of the mapping */
    bool protecting;
    size_t bytes;
    uintptr_t clean_start, clean_end; /* pages waiting to be protected by one call */
};

static bool strict;

void remembered_be_strict(void) { strict = true; }

static bool has_address_without_block(uintptr_t page) {
    for (size_t at = CPU_ADDRESS_BYTES - 1; at < PAGE_BYTES; at++) {
        uintptr_t address = cpu_address_ending_at((const char *)page + at);
        if (address > space.base && address - space.base < space.span + 1024 * GIB &&
            generation_state_at(address) < STATE_FIRST_LIVE)
            return true;
    }
    return false;
}

static void protect_clean(struct page_walk *walk) {
    os_tracking_protect(walk->clean_start, walk->clean_end);
    walk->clean_start = walk->clean_end;
}

static void note_clean(struct page_walk *walk, uintptr_t page) {
    if (!walk->protecting || (strict && has_address_without_block(page))) return;
    if (page != walk->clean_end) {
        protect_clean(walk);
        walk->clean_start = page;
    }
    walk->clean_end = page + PAGE_BYTES;
}

/* Scans the part of [start, end) that is on the page. Returns whether it points to nothing younger
 * than `generation`. */
static bool scan_on_page(uintptr_t page, uintptr_t start, uintptr_t end, unsigned generation) {
    return mark_range(max_size(start, page - MARGIN), min_size(end, page + PAGE_BYTES + MARGIN)) >=
           generation;
}

static bool scan_arena_page(const struct arena *arena, uintptr_t page) {
    /* An arena that is being allocated from would only be written again. */
    bool clean = !(LOAD(*arena->summary) & SUMMARY_UNSWEPT);
    size_t slot = arena_slot_of(arena, page);
    size_t last = min_size(arena_slot_of(arena, page + PAGE_BYTES - 1) + 1, arena->slot_count);
    for (size_t end; slot < last; slot = end) {
        uint8_t state = LOAD(arena->states[slot]);
        for (end = slot + 1; end < last && LOAD(arena->states[end]) == state;) end++;
        if (state_is_live(state) && state_generation(state) > generations.collected)
            clean &= scan_on_page(page, arena_slot_start(arena, slot), arena_slot_start(arena, end),
                                  state_generation(state));
    }
    return clean;
}

static void visit_heap(struct range_visitor *visitor, uintptr_t page, uintptr_t end) {
    struct page_walk *walk = (struct page_walk *)visitor;
    for (; page < end; page += PAGE_BYTES) {
        bool clean = false;
        if (!*space_class(page)) {
            const struct extent *block = large_find(page);
            clean = block && scan_on_page(page, block->start, block->end, OLDEST);
        } else if (LOAD(*arena_at(page)->summary) & SUMMARY_SPARED) {
            clean = scan_arena_page(arena_at(page), page);
        } else {
            page = align_down(page, UNIT_BYTES) + UNIT_BYTES - PAGE_BYTES;
            continue;
        }
        if (clean) note_clean(walk, page);
    }
}

void remembered_mark_heap(uintptr_t start, uintptr_t end, bool tracking) {
    tracking = tracking && (os_tracking_covers(start, end) || os_tracking_add(start, end));
    struct page_walk walk = {{visit_heap}, start, end, .protecting = tracking};
    (tracking ? os_pages_visit_written : os_pages_visit_private)(start, end, &walk.visitor);
    protect_clean(&walk);
}

static void visit_roots(struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    struct page_walk *walk = (struct page_walk *)visitor;
    walk->bytes += end - start;
    /* The margins reach into pages that were left out, which is harmless unless the program serves
     * their faults itself. A mapping that we track has no such pages. */
    uintptr_t low = walk->protecting ? walk->start : start,
              high = walk->protecting ? walk->end : end;
    for (uintptr_t page = start; page < end; page += PAGE_BYTES)
        if (scan_on_page(page, low, high, OLDEST)) note_clean(walk, page);
}

void remembered_mark_roots(uintptr_t start, uintptr_t end, bool tracking) {
    tracking = tracking && end - start >= MIN_TRACKED_ROOT_BYTES;
    bool covered = tracking && os_tracking_covers(start, end);
    struct page_walk walk = {{visit_roots}, start, end, .protecting = covered};
    (covered ? os_pages_visit_written : os_pages_visit_private)(start, end, &walk.visitor);
    protect_clean(&walk);
    if (tracking && !covered && walk.bytes >= MIN_TRACKED_ROOT_BYTES) os_tracking_add(start, end);
}

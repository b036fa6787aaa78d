#include "gc/remembered.h"

#include "gc/mark_phase.h"
#include "heap/block.h"
#include "os/process.h"
#include "os/symbols.h"
#include "os/tracking.h"

/* Less of a mapping than this is quicker to scan each time than to track. */
#define MIN_TRACKED_ROOT_BYTES MIB

/* A shorter run of pages is quicker to scan than to ask which of them were ever touched. */
#define MIN_FILTERED_BYTES (256 * KIB)

/* Starting to track this much takes a few milliseconds. */
#define SLICE_BYTES (128 * MIB)

/* A pointer may straddle a written page and its protected neighbour. */
enum { MARGIN = CPU_FILTER_STEP };

struct page_walk {
    struct range_visitor visitor;
    uintptr_t start, end; /* of the mapping or large block */
    bool protecting;
    size_t bytes;
    uintptr_t clean_start, clean_end; /* pages waiting to be protected by one call */
};

/* Under verify=1 a page is protected only if nothing in it could later come to look like a pointer
 * to a young block without being written. */
static bool has_address_without_block(uintptr_t page) {
    for (size_t at = CPU_ADDRESS_BYTES - 1; at < PAGE_BYTES; at++) {
        uintptr_t address = cpu_address_ending_at((const char *)page + at);
        if (address > space.base && address - space.base < space.span + 1024 * GIB &&
            block_state(block_holding(address)) < STATE_FIRST_LIVE)
            return true;
    }
    return false;
}

static void protect_clean(struct page_walk *walk) {
    os_tracking_protect(walk->clean_start, walk->clean_end);
    walk->clean_start = walk->clean_end;
}

static void note_clean(struct page_walk *walk, uintptr_t page) {
    if (!walk->protecting || (process_options.verify && has_address_without_block(page))) return;
    if (page != walk->clean_end) {
        protect_clean(walk);
        walk->clean_start = page;
    }
    walk->clean_end = page + PAGE_BYTES;
}

/* Scans the part of [start, end) that is on the page. Returns whether it points to nothing younger
 * than itself. */
static bool scan_on_page(uintptr_t page, uintptr_t start, uintptr_t end,
                         const struct arena *source) {
    return !mark_range_from(max_size(start, page - MARGIN),
                            min_size(end, page + PAGE_BYTES + MARGIN), source);
}

static bool scan_arena_page(const struct arena *arena, uintptr_t page) {
    size_t end = min_size(arena_slot_of(arena, page + PAGE_BYTES - 1) + 1, arena->slot_count);
    size_t lowest = SIZE_MAX, highest = 0;
    bool all_spared = true;
    for (size_t slot = arena_slot_of(arena, page); slot < end; slot = bits_next_word(slot)) {
        size_t first = align_down(slot, WORD_BITS);
        uint64_t on_page = bits_word_mask(slot, end);
        uint64_t spared = states_spared(arena->states + first) & on_page;
        all_spared &= spared == on_page;
        if (!spared) continue;
        lowest = min_size(lowest, first + lowest_bit(spared));
        highest = first + highest_bit(spared);
    }
    bool clean = lowest > highest || scan_on_page(page, arena_slot_start(arena, lowest),
                                                  arena_slot_start(arena, highest + 1), arena);
    /* Condemned blocks have not been scanned, and their slots would soon be written again. */
    return clean && (all_spared || !(LOAD(*arena->summary) & SUMMARY_UNSWEPT));
}

static void visit_touched(struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    struct page_walk *walk = (struct page_walk *)visitor;
    walk->bytes += end - start;
    /* The margins reach into pages that were left out, which is harmless unless the program serves
     * their faults itself. A mapping that we track has no such pages. */
    uintptr_t low = walk->protecting ? walk->start : start,
              high = walk->protecting ? walk->end : end;
    for (uintptr_t page = start; page < end && !mark_is_overdue(); page += PAGE_BYTES)
        if (scan_on_page(page, low, high, NULL)) note_clean(walk, page);
}

/* Scans written pages of a large block or a root, which lies from walk->start to walk->end. */
static void scan_written(struct page_walk *walk, uintptr_t start, uintptr_t end) {
    if (end - start < MIN_FILTERED_BYTES)
        visit_touched(&walk->visitor, start, end);
    else
        os_pages_visit_private(start, end, &walk->visitor);
}

struct written_walk {
    struct range_visitor visitor;
    struct page_walk pages;
};

static void visit_written_heap(struct range_visitor *visitor, uintptr_t page, uintptr_t end) {
    struct page_walk *walk = &((struct written_walk *)visitor)->pages;
    for (uintptr_t next; page < end && !mark_is_overdue(); page = next) {
        next = min_size(align_down(page, UNIT_BYTES) + UNIT_BYTES, end);
        if (!*space_owner(page)) continue;
        if (*space_class(page)) {
            const struct arena *arena = arena_at(page);
            for (; page < next && LOAD(*arena->summary) & SUMMARY_SPARED; page += PAGE_BYTES)
                if (scan_arena_page(arena, page)) note_clean(walk, page);
            continue;
        }
        const struct extent *block = large_find(page);
        next = block ? min_size(block->end, end) : page + PAGE_BYTES;
        if (!block) continue;
        walk->start = block->start;
        walk->end = block->end;
        scan_written(walk, page, next);
    }
}

static void mark_heap_slice(uintptr_t start, uintptr_t end, bool tracking) {
    /* Merged pages, and the scraps between them, are thousands of tiny mappings. */
    tracking = tracking && end - start >= MIN_FILTERED_BYTES &&
               !space_count_flag(PAGE_MERGED, start, start + PAGE_BYTES) &&
               (os_tracking_covers(start, end) || os_tracking_add(start, end));
    struct written_walk walk = {{visit_written_heap}, {{visit_touched}, .protecting = tracking}};
    if (tracking)
        os_pages_visit_written(start, end, &walk.visitor);
    else
        visit_written_heap(&walk.visitor, start, end);
    protect_clean(&walk.pages);
}

void remembered_mark_heap(uintptr_t start, uintptr_t end, bool tracking) {
    for (uintptr_t next; start < end && !mark_is_overdue(); start = next) {
        next = end - start < 2 * SLICE_BYTES ? end : align_down(start + SLICE_BYTES, CHUNK_BYTES);
        mark_heap_slice(start, next, tracking);
        mark_look_at_clock();
    }
}

static void visit_written_roots(struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    scan_written(&((struct written_walk *)visitor)->pages, start, end);
}

static void mark_root_pages(uintptr_t start, uintptr_t end, bool tracking) {
    tracking = tracking && end - start >= MIN_TRACKED_ROOT_BYTES;
    bool covered = tracking && os_tracking_covers(start, end);
    struct written_walk walk = {{visit_written_roots},
                                {{visit_touched}, start, end, .protecting = covered}};
    if (covered)
        os_pages_visit_written(start, end, &walk.visitor);
    else
        os_pages_visit_private(start, end, &walk.pages.visitor);
    protect_clean(&walk.pages);
    if (tracking && !covered && walk.pages.bytes >= MIN_TRACKED_ROOT_BYTES)
        os_tracking_add(start, end);
}

/* Of the roots, only the data of loaded objects is tracked. What the program has mapped itself it
 * may also remap, or give to a userfaultfd, by system calls that we never hear of, and tracking
 * would make those fail. */
void remembered_mark_roots(uintptr_t start, uintptr_t end, bool tracking) {
    uintptr_t split = tracking && end - start >= MIN_TRACKED_ROOT_BYTES ? os_library_end(start) : 0;
    split = min_size(max_size(split, start), end);
    if (start < split) mark_root_pages(start, split, true);
    if (split < end) mark_root_pages(split, end, false);
}

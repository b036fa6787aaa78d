/* What is known about merged pages. All of it is guarded by the pause lock.
 *
 * The pages that one pause merged make up a segment: one memory file, which lasts for as long as
 * any of them is mapped. A page leaves it when it is merged afresh, or becomes ordinary memory
 * again. PAGE_MERGED says which pages are still mapped from a file, and the rest here may lag
 * behind. */
#pragma once

#include "heap/arena.h"
#include "os/pages.h"

#define UNIT_PAGES (UNIT_BYTES / PAGE_BYTES)
#define PAGE_GRANULES (PAGE_BYTES / MIN_ALIGNMENT)
enum { MAX_SEGMENTS = 16384 };

/* Why a page that could have been merged was not. */
enum obstacle {
    NO_OBSTACLE,
    OBSTACLE_STACK,
    OBSTACLE_PROTECTED,
    OBSTACLE_IO,
    OBSTACLE_MAPPINGS,
    OBSTACLE_COUNT
};

/* The granules of a page that are in use: in a live block, or in a thread's cache. */
struct page_mask {
    uint64_t words[PAGE_GRANULES / WORD_BITS];
};

struct segment {
    uintptr_t anchor; /* see os/alias.h */
    uint16_t pages;
    bool has_runs;           /* rather than a mapping for each page */
    uint32_t first_granules; /* in use when it was made */
    uint32_t granules;       /* of those, still read through it at the last deep survey */
    uint32_t counted;        /* by the deep survey that is under way */
};

struct unit_history {
    uint32_t seen_free;  /* 1 + the arena's free slots at the last survey */
    uint32_t rest_until; /* in seconds */
    uint8_t heat;        /* how often its merged pages have been written */
    bool is_quiet;       /* nothing was taken from it between the last two surveys */
    bool is_tried;       /* and nothing has changed since it was last planned */
    uint16_t written;    /* merged pages that have a copy of their own */
    uint16_t sparse;     /* pages that were planned in runs, and would have fitted singly */
    uint16_t segments[UNIT_PAGES];
    uint8_t obstacles[UNIT_PAGES]; /* as of when each page was last planned */
};

struct merge_tables {
    struct segment segments[MAX_SEGMENTS];
    struct unit_history histories[];
};

/* NULL until segments_cover has succeeded. */
INTERNAL struct merge_tables *merge_tables;

/* Makes histories for the whole space, and returns how much of it they cover. */
size_t segments_cover(void);

static inline struct unit_history *unit_history(uintptr_t address) {
    return &merge_tables->histories[(address - space.base) / UNIT_BYTES];
}

static inline size_t page_in_unit(uintptr_t page) { return page % UNIT_BYTES / PAGE_BYTES; }

/* For a page that its plan leaves with memory of its own. */
static inline void page_note_left_out(uintptr_t page) {
    struct unit_history *history = unit_history(page);
    history->obstacles[page_in_unit(page)] =
        history->sparse >> page_in_unit(page) & 1 ? OBSTACLE_MAPPINGS : NO_OBSTACLE;
}

static inline bool page_is_merged(uintptr_t page) {
    return space_count_flag(PAGE_MERGED, page, page + PAGE_BYTES) != 0;
}

/* No block of such an arena holds a whole page, so the program cannot rightly unmap or discard one.
 * It is also a single unit. */
static inline bool arena_can_merge(const struct arena *arena) {
    return arena->slot_bytes < PAGE_BYTES;
}

/* A fuller page seldom finds a partner, and would only keep others out. */
static inline bool page_is_light(size_t granules) { return granules <= PAGE_GRANULES * 5 / 8; }

static inline bool arena_is_light(const struct arena *arena) {
    return page_is_light(PAGE_GRANULES - PAGE_GRANULES * arena->free_count / arena->slot_count);
}

struct page_mask page_mask_of(const struct arena *arena, uintptr_t page);
size_t page_mask_count(const struct page_mask *mask);

/* Adds `more` to `mask`, unless the two overlap. */
bool page_mask_join(struct page_mask *mask, const struct page_mask *more);

/* Visits what is resident of them. */
void segments_visit_anchors(struct range_visitor *visitor);

struct segment_totals {
    size_t merged_bytes; /* of pages that share memory */
    size_t shared_bytes; /* the memory that they share */
    size_t unmerged_bytes[OBSTACLE_COUNT];
};

/* Also frees the segments that no page refers to. */
struct segment_totals segments_totals(void);

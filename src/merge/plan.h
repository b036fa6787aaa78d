/* Packs sparse pages into groups whose bytes do not overlap, by first fit over the latest groups.
 * The world runs meanwhile, so a plan is only a proposal. */
#pragma once

#include "merge/segments.h"

enum { GROUP_PAGES = 15, OPEN_GROUPS = 256, READY_GROUPS = 512 };

struct group {
    size_t count;
    uintptr_t pages[GROUP_PAGES];
};

struct merge_plan {
    size_t oldest, open_count;
    struct page_mask masks[OPEN_GROUPS];
    struct group open[OPEN_GROUPS];

    /* Closed groups. One of a single page is for a merged page that found no new partner. */
    size_t ready_count, ready_pages;
    struct group ready[READY_GROUPS];
};

static inline bool merge_plan_has_room(const struct merge_plan *plan) {
    return plan->ready_count + UNIT_PAGES <= READY_GROUPS;
}

/* These two need room. The arena must be locked. */
void merge_plan_add_arena(struct merge_plan *plan, struct arena *arena);
void merge_plan_close_oldest(struct merge_plan *plan);

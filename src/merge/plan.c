#include "merge/plan.h"

/* A fuller page seldom finds a partner, and would only push others out of the open groups. */
#define MAX_GRANULES (PAGE_BYTES / MIN_ALIGNMENT * 5 / 8)

static void make_ready(struct merge_plan *plan, const struct group *group) {
    if (group->count == 1 && !page_is_merged(group->pages[0])) return;
    plan->ready[plan->ready_count++] = *group;
    plan->ready_pages += group->count;
}

void merge_plan_close_oldest(struct merge_plan *plan) {
    make_ready(plan, &plan->open[plan->oldest]);
    plan->oldest = (plan->oldest + 1) % OPEN_GROUPS;
    plan->open_count--;
}

static void place(struct merge_plan *plan, uintptr_t page, const struct page_mask *mask) {
    for (size_t age = 0; age < plan->open_count; age++) {
        size_t index = (plan->oldest + age) % OPEN_GROUPS;
        struct group *group = &plan->open[index];
        if (group->count == GROUP_PAGES || !page_mask_join(&plan->masks[index], mask)) continue;
        group->pages[group->count++] = page;
        return;
    }
    if (plan->open_count == OPEN_GROUPS) merge_plan_close_oldest(plan);
    size_t index = (plan->oldest + plan->open_count++) % OPEN_GROUPS;
    plan->masks[index] = *mask;
    plan->open[index] = (struct group){1, {page}};
}

void merge_plan_add_arena(struct merge_plan *plan, struct arena *arena) {
    for (uintptr_t page = arena->start; page < arena->start + UNIT_BYTES; page += PAGE_BYTES) {
        if (page_is_merged(page) && !merged_page_should_move(page)) continue;
        struct page_mask mask = page_mask_of(arena, page);
        size_t granules = page_mask_count(&mask);
        if (granules > MAX_GRANULES)
            make_ready(plan, &(struct group){1, {page}});
        else if (granules)
            place(plan, page, &mask);
    }
}

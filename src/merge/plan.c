#include "merge/plan.h"

#include <string.h>

#include "heap/shard.h"

/* A mapping is charged `run_pages` and a page of memory this. The best runs then come out at about
 * that length, in a heap that has lost nine tenths of its blocks. */
enum { PAGE_COST = 10 };

/* A mapping slows fork as much as about 40 pages do. Only a small heap may have shorter runs. */
enum { LONG_RUN_PAGES = 40 };

/* With more runs on each page, a pause could take only a short piece of each. */
enum { MAX_DEPTH = 32, MIN_FILE_PAGES = 64 };

/* With a mapping to itself, a page that is no fuller than this would find partners. */
#define SPARSE_GRANULES (PAGE_GRANULES * 3 / 8)

static struct planned_page *page_ahead(struct merge_plan *plan, uintptr_t page) {
    return &plan->ahead[page / PAGE_BYTES % COUNT_OF(plan->ahead)];
}

static void load_arena(struct merge_plan *plan, struct arena *arena) {
    struct unit_history *history = unit_history(arena->start);
    uint16_t wanted = survey_pages_wanted(plan->survey, arena);
    bool is_sparse = 2 * arena->free_count >= arena->slot_count;
    history->is_tried = true;
    history->sparse = 0;
    for (size_t index = 0; index < UNIT_PAGES; index++) {
        uintptr_t page = arena->start + index * PAGE_BYTES;
        if (!(wanted >> index & 1)) continue;
        struct page_mask mask = page_mask_of(arena, page);
        size_t granules = page_mask_count(&mask);
        struct planned_page *planned = page_ahead(plan, page);
        *planned = (struct planned_page){.granules = (uint16_t)granules, .is_wanted = true};
        if (page_is_light(granules)) planned->mask = mask;
        history->obstacles[index] = NO_OBSTACLE;
        if (plan->run_pages > 1 && granules && granules <= SPARSE_GRANULES)
            history->sparse |= (uint16_t)(1U << index);
    }
    if (!wanted || !is_sparse || arena->start < plan->split_end) return;
    os_memory_split_huge_page(arena->start);
    plan->split_end = align_up(arena->start + UNIT_BYTES, CHUNK_BYTES);
}

static const struct planned_page *look_at(struct merge_plan *plan, uintptr_t page) {
    if (page < plan->loaded) return page_ahead(plan, page);
    memset(page_ahead(plan, page), 0, UNIT_PAGES * sizeof *plan->ahead);
    plan->loaded += UNIT_BYTES;
    struct arena *arena = page < plan->end ? shard_lock_arena_at(page) : NULL;
    if (arena && arena_can_merge(arena) && survey_wants(plan->survey, arena))
        load_arena(plan, arena);
    if (arena) shard_unlock(&shards[arena->shard]);
    return page_ahead(plan, page);
}

void merge_plan_open(struct merge_plan *plan, size_t spare_mappings) {
    const struct survey *survey = plan->survey;
    /* Some are kept back, since runs may come out shorter, and more of the heap may thin out. */
    size_t mappings = (spare_mappings + survey->wanted_mappings) * 7 / 8 + 1;
    plan->run_pages = clamp_size((survey->wanted_pages + mappings - 1) / mappings,
                                 survey->is_small_heap ? 1 : LONG_RUN_PAGES, MAX_RUN_PAGES);
    /* Runs spread over all the room that they are given, so it errs on the small side. */
    size_t capacity =
        plan->run_pages == 1 ? MAX_FILE_PAGES : survey->wanted_granules / (PAGE_GRANULES / 2);
    memset(plan->work, 0, plan->file.used * sizeof *plan->work);
    memset(plan->depths, 0, plan->file.used * sizeof *plan->depths);
    fit_clear(&plan->file, clamp_size(capacity, MIN_FILE_PAGES, MAX_FILE_PAGES));
    plan->account = plan->at_last_look = (struct plan_account){0};
    plan->run_count = plan->placed_pages = 0;
    plan->is_ready = false;
}

static bool has_company(const struct merge_plan *plan, struct run run) {
    for (size_t place = run.place; place < (size_t)run.place + run.pages; place++)
        if (plan->depths[place] > 1) return true;
    return false;
}

/* Takes back the places that would gain nothing. */
static void close_file(struct merge_plan *plan) {
    bool gains = plan->run_pages == 1 ||
                 plan->file.used * PAGE_COST + plan->account.cost < plan->account.pages * PAGE_COST;
    size_t kept = 0;
    for (size_t index = 0; index < plan->run_count; index++) {
        struct run run = plan->runs[index];
        if (run.place != NO_PLACE && !(gains && has_company(plan, run))) run.place = NO_PLACE;
        if (run.place != NO_PLACE || space_count_flag(PAGE_MERGED, run.start, run_end(run)))
            plan->runs[kept++] = run;
        for (size_t page = 0; page < run.pages; page++) {
            if (run.place == NO_PLACE)
                page_note_left_out(run.start + page * PAGE_BYTES);
            else
                plan->work[run.place + page] += page ? 1 : MAPPING_WORK;
        }
    }
    plan->run_count = kept;
    plan->is_ready = true;
}

/* Once the latest runs have cost more for each page than the whole file has, a new one is better.
 */
static bool is_full(struct merge_plan *plan) {
    struct plan_account now = plan->account, before = plan->at_last_look;
    size_t capacity = plan->file.capacity;
    if (plan->run_count == MAX_RUNS || plan->placed_pages > MAX_DEPTH * capacity) return true;
    if (now.pages - before.pages < capacity / 8 + MIN_FILE_PAGES) return false;
    plan->at_last_look = now;
    return (now.cost - before.cost) * now.pages >
           (now.cost + capacity * PAGE_COST) * (now.pages - before.pages);
}

/* Of the longest runs that have each number of clashes, the one that costs least for each page. */
static struct fit find_best_fit(struct merge_plan *plan) {
    bool is_single = plan->run_pages == 1;
    struct file_plan *file = &plan->file;
    fit_begin(file, is_single ? 0 : min_size(3 * plan->run_pages / PAGE_COST + 3, MAX_CLASHES));
    for (uintptr_t page = plan->next; file->pages < (is_single ? 1 : MAX_RUN_PAGES);
         page += PAGE_BYTES) {
        const struct planned_page *planned = look_at(plan, page);
        if (!planned->is_wanted || !fit_extend(file, &planned->mask)) break;
    }
    size_t best = 0;
    for (size_t clashes = 1; clashes <= file->most; clashes++)
        if ((plan->run_pages + clashes * PAGE_COST) * file->fits[best].pages <
            (plan->run_pages + best * PAGE_COST) * file->fits[clashes].pages)
            best = clashes;
    struct fit fit = file->fits[best];

    /* A run ends where the heap turns dense, and must save more than its mapping costs. */
    size_t gain = 0, heavy = 0, pages = 0;
    for (; pages < fit.pages && heavy < UNIT_PAGES / 2; pages++) {
        size_t granules = page_ahead(plan, plan->next + pages * PAGE_BYTES)->granules;
        heavy = page_is_light(granules) ? 0 : heavy + 1;
        gain += granules && !heavy;
    }
    fit.pages = pages - heavy;
    if (gain * PAGE_COST <= plan->run_pages + best * PAGE_COST) fit.place = NO_PLACE;
    return fit;
}

static void add_run(struct merge_plan *plan, struct fit fit) {
    struct run *last = plan->run_count ? &plan->runs[plan->run_count - 1] : NULL;
    bool is_placed = fit.place != NO_PLACE;
    if (!is_placed && last && last->place == NO_PLACE && run_end(*last) == plan->next &&
        last->pages + fit.pages <= MAX_RUN_PAGES)
        last->pages += (uint16_t)fit.pages;
    else
        plan->runs[plan->run_count++] =
            (struct run){plan->next, (uint16_t)fit.pages, (uint16_t)fit.place};
    plan->placed_pages += is_placed ? fit.pages : 0;
    plan->account.cost += is_placed ? plan->run_pages : 0;

    for (size_t index = 0; index < fit.pages; index++, plan->next += PAGE_BYTES) {
        const struct planned_page *planned = page_ahead(plan, plan->next);
        bool is_counted = planned->granules && page_is_light(planned->granules);
        bool is_shared = is_placed && fit_take(&plan->file, fit.place + index, &planned->mask);
        if (is_placed) plan->depths[fit.place + index]++;
        plan->account.pages += is_counted;
        plan->account.cost += is_counted && !is_shared ? PAGE_COST : 0;
        survey_pass_page(plan->survey, plan->next, planned->granules);
    }
}

void merge_plan_advance(struct merge_plan *plan) {
    const struct planned_page *first = look_at(plan, plan->next);
    struct fit fit = {NO_PLACE, 1};
    if (first->is_wanted && first->granules && page_is_light(first->granules))
        fit = find_best_fit(plan);
    if (!first->is_wanted)
        plan->next += PAGE_BYTES;
    else if (fit.pages)
        add_run(plan, fit);
    if (!fit.pages || plan->next >= plan->end || is_full(plan)) close_file(plan);
}

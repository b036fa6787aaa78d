#include "merge/merge.h"

#include <string.h>

#include "gc/gc.h"
#include "heap/heap.h"
#include "heap/purge.h"
#include "merge/survey.h"
#include "os/alias.h"
#include "os/area.h"
#include "os/clock.h"
#include "os/log.h"
#include "os/page_probe.h"
#include "os/pages.h"
#include "world/pause.h"

/* Less waste than this is not surveyed, and less gain is not planned. */
#define MIN_WASTE_BYTES (4 * MIB)
#define MIN_GAIN_BYTES (2 * MIB)

#define SURVEY_INTERVAL (900 * MILLISECOND)
#define DEEP_SURVEY_INTERVAL (4 * SECOND)

/* What a pause aims at, and how long a step may hold the pause lock before it. */
#define PAUSE_TARGET (5 * MILLISECOND)
#define STEP_TARGET (2 * MILLISECOND)
enum { FIRST_PAUSE_PAGES = 256, MIN_PAUSE_PAGES = 64, MAX_PAUSE_PAGES = 1024 };
enum { UNITS_PER_CLOCK = 16 };

#define LOCK_PATIENCE (60 * SECOND)

#define NO_MEMORY "no memory for the tables of merged pages"

enum phase { IDLE, SURVEYING, PLANNING };

/* In an area, because it holds addresses that must not count as roots. */
struct workspace {
    struct merge_plan plan;
    struct merge_commit commit;
};

static struct {
    enum phase phase;
    struct survey survey;
    size_t offset, span, split_offset;
    size_t pause_pages, pauses;
    uint64_t last_survey, last_deep_survey;
    bool has_merged;
    const char *failure;
    size_t unmerged_bytes[OBSTACLE_COUNT];
} progress = {.pause_pages = FIRST_PAUSE_PAGES};

static struct workspace *workspace;

static size_t arena_waste(void) {
    return excess_over(space_dirty_bytes(), LOAD(extents.idle_bytes) + heap_used_bytes());
}

bool merge_may_gain(void) { return LOAD(progress.has_merged) || arena_waste() >= MIN_WASTE_BYTES; }

static void begin_round(bool forced) {
    uint64_t now = os_now();
    bool deep =
        progress.has_merged && (forced || now - progress.last_deep_survey > DEEP_SURVEY_INTERVAL);
    if (!forced && !deep &&
        (now - progress.last_survey < SURVEY_INTERVAL || arena_waste() < MIN_WASTE_BYTES))
        return;
    progress.failure = (progress.span = segments_cover()) ? NULL : NO_MEMORY;
    if (progress.failure) return;
    progress.last_survey = now;
    if (deep) progress.last_deep_survey = now;
    if (deep) os_pages_prepare();
    progress.survey = (struct survey){deep, forced, (uint32_t)(now / SECOND), 0};
    progress.phase = SURVEYING;
    progress.offset = 0;
    survey_begin(&progress.survey);
}

static void end_round(void) {
    if (workspace)
        memcpy(progress.unmerged_bytes, workspace->commit.unmerged_bytes,
               sizeof progress.unmerged_bytes);
    os_area_clear(AREA_MERGE_WORK);
    workspace = NULL;
    STORE(progress.has_merged, segments_totals().shared_bytes != 0);
    progress.phase = IDLE;
}

static const char *find_limits(struct merge_commit *commit, const ucontext_t *caller) {
    struct slow_probe probe = {0};
    const char *failure = world_stop(caller, &(struct world){0});
    if (failure) return failure;
    bool has_begun = os_slow_probe_begin(&probe);
    world_resume();
    if (!has_begun) return "cannot read the mappings, or their limit, in /proc";
    commit->obstacle = NO_OBSTACLE;
    commit->spare_mappings = os_slow_probe_spare_mappings(&probe);
    return NULL;
}

static void begin_planning(const ucontext_t *caller) {
    survey_end(&progress.survey);
    segments_totals();
    if (!progress.survey.forced && progress.survey.gain_bytes < MIN_GAIN_BYTES) {
        end_round();
        return;
    }
    purge_all(0);
    workspace = os_area_grow(AREA_MERGE_WORK, sizeof *workspace);
    progress.failure = workspace ? find_limits(&workspace->commit, caller) : NO_MEMORY;
    if (progress.failure) {
        end_round();
        return;
    }
    progress.phase = PLANNING;
    progress.offset = progress.split_offset = 0;
}

static void plan_arena(struct arena *arena) {
    if (!survey_wants(&progress.survey, arena)) return;
    unit_history(arena->start)->is_tried = true;
    merge_plan_add_arena(&workspace->plan, arena);
    if (progress.offset <= progress.split_offset || 2 * arena->free_count < arena->slot_count)
        return;
    os_memory_split_huge_page(arena->start);
    progress.split_offset = align_up(progress.offset, CHUNK_BYTES);
}

static bool has_a_pause_of_work(void) {
    return progress.phase == PLANNING && (workspace->plan.ready_pages >= progress.pause_pages ||
                                          !merge_plan_has_room(&workspace->plan));
}

static void visit_arenas(void) {
    uint64_t start = os_now();
    for (size_t visited = 1; progress.offset < progress.span && !has_a_pause_of_work();) {
        struct arena *arena = shard_lock_arena_at(space.base + progress.offset);
        progress.offset += UNIT_BYTES;
        if (!arena) continue;
        if (arena_can_merge(arena) && progress.phase == SURVEYING)
            survey_arena(&progress.survey, arena);
        if (arena_can_merge(arena) && progress.phase == PLANNING) plan_arena(arena);
        struct shard *shard = &shards[arena->shard];
        if (arena_is_empty(arena) && arena->is_open) shard_delete(arena);
        shard_unlock(shard);
        if (++visited % UNITS_PER_CLOCK == 0 && os_now() - start > STEP_TARGET) return;
    }
}

static void pause_and_commit(const ucontext_t *caller) {
    struct merge_commit *commit = &workspace->commit;
    struct world world = {0};
    if (commit->obstacle != NO_OBSTACLE) { /* There is only counting left to do. */
        merge_commit(commit, &workspace->plan, &world);
        return;
    }
    uint64_t start = os_now();
    if ((progress.failure = world_stop(caller, &world))) return;
    uint64_t stopped = os_now();
    if (!merge_commit(commit, &workspace->plan, &world))
        progress.failure = "cannot examine pages in /proc, or map the file that they are to share";
    world_resume();
    uint64_t end = os_now();
    size_t fitting = commit->pages_done * PAUSE_TARGET / max_size(end - stopped, 1);
    progress.pause_pages =
        clamp_size(min_size(fitting, 2 * progress.pause_pages), MIN_PAUSE_PAGES, MAX_PAUSE_PAGES);
    log_line("compaction=%zu pause_us=%zu pages=%zu", ++progress.pauses,
             (end - start) / MICROSECOND, commit->pages_done);
}

static void step(const ucontext_t *caller, UNUSED void *unused) {
    cycle_finish_sweep(); /* Dead blocks would count as in use. */
    if (progress.phase == IDLE) begin_round(false);
    if (progress.phase == IDLE) return;
    visit_arenas();
    bool at_end = progress.offset == progress.span;
    if (progress.phase == SURVEYING) {
        if (at_end) begin_planning(caller);
        return;
    }
    struct merge_plan *plan = &workspace->plan;
    while (at_end && plan->open_count && !has_a_pause_of_work()) merge_plan_close_oldest(plan);
    if (has_a_pause_of_work() || (at_end && plan->ready_count)) pause_and_commit(caller);
    if (progress.failure || (at_end && !plan->open_count)) end_round();
}

static void restart_forced(UNUSED const ucontext_t *caller, UNUSED void *unused) {
    if (progress.phase != IDLE) end_round();
    begin_round(true);
}

bool merge_tick(void) {
    return pause_try(step, NULL, LOCK_PATIENCE) && LOAD(progress.phase) != IDLE;
}

const char *merge_run(void) {
    bool stepped = pause_try(restart_forced, NULL, LOCK_PATIENCE);
    while (stepped && LOAD(progress.phase) != IDLE) stepped = pause_try(step, NULL, LOCK_PATIENCE);
    return stepped ? LOAD(progress.failure) : "the process cannot be paused";
}

struct merge_totals merge_totals(void) {
    ASSERT_LOCKED(&pause_lock);
    struct merge_totals totals = {.now = segments_totals()};
    memcpy(totals.unmerged_bytes, progress.unmerged_bytes, sizeof totals.unmerged_bytes);
    return totals;
}

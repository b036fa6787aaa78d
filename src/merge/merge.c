#include "merge/merge.h"

#include <string.h>

#include "gc/gc.h"
#include "heap/heap.h"
#include "heap/purge.h"
#include "merge/commit.h"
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
#define DEEP_SURVEY_INTERVAL (4 * SECOND) /* for each GiB */

/* What a pause aims at, and a step that does not stop the world. */
#define PAUSE_TARGET (4 * MILLISECOND)
#define STEP_TARGET (4 * MILLISECOND)

#define LOCK_PATIENCE (60 * SECOND)

#define NO_MAPPINGS "cannot read the mappings, or their limit, in /proc"
#define NO_MEMORY "no memory for the tables of merged pages"

enum phase { IDLE, SURVEYING, WEIGHING, PURGING, COUNTING, PLANNING };

/* In an area, because it holds addresses that must not count as roots. */
struct workspace {
    struct merge_plan plan;
    struct merge_commit commit;
};

static struct {
    enum phase phase;
    struct survey survey;
    struct slow_probe probe;
    size_t offset, span;
    size_t pause_work, pauses;
    uint64_t last_survey, last_deep_survey;
    bool has_merged;
    const char *failure;
} progress;

static struct workspace *workspace;

static size_t arena_waste(void) {
    return excess_over(space_dirty_bytes(), LOAD(extents.idle_bytes) + heap_used_bytes());
}

bool merge_may_gain(void) { return LOAD(progress.has_merged) || arena_waste() >= MIN_WASTE_BYTES; }

static void begin_round(bool forced) {
    uint64_t now = os_now();
    uint64_t interval = DEEP_SURVEY_INTERVAL * max_size(space_dirty_bytes() / GIB, 1);
    bool deep = progress.has_merged && (forced || now - progress.last_deep_survey > interval);
    if (!forced && !deep &&
        (now - progress.last_survey < SURVEY_INTERVAL || arena_waste() < MIN_WASTE_BYTES))
        return;
    progress.failure = (progress.span = segments_cover()) ? NULL : NO_MEMORY;
    if (progress.failure) return;
    progress.last_survey = now;
    if (deep) progress.last_deep_survey = now;
    if (deep) os_pages_prepare();
    progress.survey = (struct survey){deep, forced, .now = (uint32_t)(now / SECOND)};
    progress.phase = SURVEYING;
    progress.offset = 0;
    survey_begin(&progress.survey);
}

static void end_round(void) {
    os_area_clear(AREA_MERGE_WORK);
    workspace = NULL;
    STORE(progress.has_merged, segments_totals().shared_bytes != 0);
    progress.phase = IDLE;
}

static void survey_unit(uintptr_t unit) {
    struct arena *arena = shard_lock_arena_at(unit);
    bool can_merge = arena && arena_can_merge(arena);
    if (!can_merge || !arena_is_light(arena))
        memset(unit_history(unit)->obstacles, NO_OBSTACLE, UNIT_PAGES);
    if (!arena) return;
    if (can_merge && progress.phase == SURVEYING) survey_arena(&progress.survey, arena);
    if (can_merge && progress.phase == WEIGHING) survey_weigh(&progress.survey, arena);
    struct shard *shard = &shards[arena->shard];
    if (arena->is_open && arena_may_go(arena)) shard_delete(arena);
    shard_unlock(shard);
}

static void survey_some(uint64_t deadline) {
    for (; progress.offset < progress.span && os_now() < deadline; progress.offset += UNIT_BYTES)
        survey_unit(space.base + progress.offset);
    if (progress.offset < progress.span) return;
    progress.offset = 0;
    if (progress.phase == SURVEYING) {
        survey_end(&progress.survey);
        progress.phase = WEIGHING;
    } else if (progress.survey.forced || progress.survey.gain_bytes >= MIN_GAIN_BYTES) {
        progress.phase = PURGING;
    } else {
        end_round();
    }
}

/* A program that frees fast could keep this going for ever, so it gets a step for each chunk. */
static void purge_some(const ucontext_t *caller, uint64_t deadline) {
    purge_all_until(deadline);
    if (os_now() >= deadline && (progress.offset += CHUNK_BYTES) < progress.span) return;
    if ((progress.failure = world_stop(caller, &(struct world){0}))) return;
    if (!os_slow_probe_begin(&progress.probe)) progress.failure = NO_MAPPINGS;
    world_resume();
    progress.phase = COUNTING;
}

static void count_some(uint64_t deadline) {
    while (!progress.probe.is_done && os_now() < deadline)
        if (!os_slow_probe_advance(&progress.probe)) progress.failure = NO_MAPPINGS;
    if (!progress.probe.is_done || progress.failure) return;
    if (!(workspace = os_area_grow(AREA_MERGE_WORK, sizeof *workspace))) {
        progress.failure = NO_MEMORY;
        return;
    }
    segments_totals();
    struct merge_plan *plan = &workspace->plan;
    plan->survey = &progress.survey;
    plan->next = plan->loaded = space.base;
    plan->end = space.base + progress.span;
    workspace->commit.spare_mappings = progress.probe.spare_mappings;
    merge_plan_open(plan, progress.probe.spare_mappings);
    progress.pause_work = FIRST_PAUSE_WORK;
    progress.phase = PLANNING;
}

static void pause_and_commit(const ucontext_t *caller) {
    struct merge_commit *commit = &workspace->commit;
    struct world world = {0};
    if (commit->obstacle != NO_OBSTACLE) { /* There is only counting left to do. */
        merge_commit(commit, &workspace->plan, &world, 0);
        return;
    }
    uint64_t start = os_now();
    if ((progress.failure = world_stop(caller, &world))) return;
    if (!merge_commit(commit, &workspace->plan, &world, progress.pause_work))
        progress.failure = "cannot examine pages in /proc, or map the file that they are to share";
    world_resume();
    uint64_t end = os_now();
    /* Doing less would not shorten a wait for the processor, and each pause cuts runs in two. */
    uint64_t worked = commit->work_time ? commit->work_time : end - start + 1;
    size_t fitting = commit->work_done * PAUSE_TARGET / worked;
    if (fitting > progress.pause_work || worked > PAUSE_TARGET)
        progress.pause_work = clamp_size(min_size(fitting, progress.pause_work * 5 / 4),
                                         MIN_PAUSE_WORK, MAX_PAUSE_WORK);
    log_line("compaction=%zu pause_us=%zu pages=%zu", ++progress.pauses,
             (end - start) / MICROSECOND, commit->pages_done);
}

static void merge_some(const ucontext_t *caller, uint64_t deadline) {
    struct merge_plan *plan = &workspace->plan;
    struct merge_commit *commit = &workspace->commit;
    if (!plan->is_ready) {
        while (!plan->is_ready && os_now() < deadline) merge_plan_advance(plan);
    } else if (!merge_commit_is_done(commit, plan)) {
        pause_and_commit(caller);
    } else if (plan->next < plan->end) {
        merge_plan_open(plan, commit->spare_mappings);
        commit->place = commit->end_place = commit->run = commit->resume_from = 0;
    } else {
        end_round();
    }
}

static void step(const ucontext_t *caller, UNUSED void *unused) {
    cycle_finish_sweep(); /* Dead blocks would count as in use. */
    if (progress.phase == IDLE) begin_round(false);
    enum phase phase = progress.phase;
    uint64_t deadline = os_now() + STEP_TARGET;
    if (phase == SURVEYING || phase == WEIGHING) survey_some(deadline);
    if (phase == PURGING) purge_some(caller, deadline);
    if (phase == COUNTING) count_some(deadline);
    if (phase == PLANNING) merge_some(caller, deadline);
    if (phase != IDLE && progress.failure) end_round();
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

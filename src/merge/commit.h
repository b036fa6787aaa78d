/* Carries out a plan, a stretch of its file in each short pause. Nothing in the plan is trusted: a
 * page is left to the file only once its blocks have been compared with what the file holds. */
#pragma once

#include "merge/plan.h"
#include "world/stop.h"

enum { MAX_SEGMENT_PAGES = 2048 };
enum { MIN_PAUSE_WORK = 512, FIRST_PAUSE_WORK = 1024, MAX_PAUSE_WORK = 8192 };

struct merge_commit {
    size_t spare_mappings;
    size_t place, run; /* how far it has got: first in the file, then in the list */
    size_t end_place;
    uintptr_t resume_from; /* if not 0, pages from here on are yet to be put before `end_place` */
    size_t pages_done, work_done; /* by the latest call */
    uint64_t work_time;           /* on the processor, or 0 if that cannot be told */
    enum obstacle obstacle;       /* what ended all merging */

    /* The parts of runs that this pause takes, and the segment that it makes of them. */
    size_t piece_count;
    struct run pieces[MAX_RUNS];
    uint16_t positions[MAX_SEGMENT_PAGES];
    struct page_mask masks[MAX_SEGMENT_PAGES];
    _Alignas(PAGE_BYTES) char images[MAX_SEGMENT_PAGES][PAGE_BYTES];
};

static inline bool merge_commit_is_done(const struct merge_commit *commit,
                                        const struct merge_plan *plan) {
    return commit->run == plan->run_count;
}

/* Does about this much work, with the world stopped unless there is an obstacle. Returns false if a
 * system call failed. */
bool merge_commit(struct merge_commit *commit, const struct merge_plan *plan,
                  const struct world *world, size_t work);

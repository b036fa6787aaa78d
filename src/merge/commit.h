/* Carries out the ready part of a plan, in one short pause. */
#pragma once

#include "merge/plan.h"
#include "world/stop.h"

/* Why memory that could have been merged was not. */
enum obstacle {
    OBSTACLE_STACK,
    OBSTACLE_PROTECTED,
    OBSTACLE_IO,
    OBSTACLE_MAPPING_LIMIT,
    OBSTACLE_COUNT,
    NO_OBSTACLE = OBSTACLE_COUNT
};

struct merge_commit {
    size_t spare_mappings;
    size_t unmerged_bytes[OBSTACLE_COUNT];
    size_t pages_done;      /* by the latest call */
    enum obstacle obstacle; /* what ended all merging, or NO_OBSTACLE */
    _Alignas(PAGE_BYTES) char images[READY_GROUPS][PAGE_BYTES];
};

/* Empties the plan's ready groups. Returns false if a system call failed. */
bool merge_commit(struct merge_commit *commit, struct merge_plan *plan, const struct world *world);

/* Carries out the ready part of a plan, in one short pause. */
#ifndef TENURE_GC_MERGE_COMMIT_H
#define TENURE_GC_MERGE_COMMIT_H

#include "gc/merge_plan.h"
#include "os/world.h"

/* Why memory that could have been merged was not. */
enum pin { PIN_STACK, PIN_PROTECTED, PIN_IO, PIN_MAPPING_LIMIT, PIN_COUNT };

struct merge_commit {
    size_t spare_mappings;
    size_t pinned_bytes[PIN_COUNT];
    size_t pages_done; /* by the latest call */
    enum pin obstacle; /* what ended all merging, or PIN_COUNT */
    _Alignas(PAGE_BYTES) char images[READY_GROUPS][PAGE_BYTES];
};

/* Empties the plan's ready groups. Returns false if a system call failed. */
bool merge_commit(struct merge_commit *commit, struct merge_plan *plan, const struct world *world);

#endif

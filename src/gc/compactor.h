/* compact=1: puts sparse pages whose bytes do not overlap on one physical page. No address changes.
 *
 * A round surveys the arenas, and if enough is to be gained, plans and commits in short steps. */
#ifndef TENURE_GC_COMPACTOR_H
#define TENURE_GC_COMPACTOR_H

#include "gc/merge_commit.h"

/* Takes one step, starting a round if one is due. Returns whether the round goes on. */
bool compactor_tick(void);

/* Runs a whole round over every arena. Returns false if it was cut short by a failure. */
bool compactor_run(void);

struct compaction_totals {
    struct merge_totals now;
    size_t pinned_bytes[PIN_COUNT]; /* in the latest round that planned anything */
};

/* Needs the collector's lock. */
struct compaction_totals compactor_totals(void);

#endif

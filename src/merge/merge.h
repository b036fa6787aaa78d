/* compact=1: puts sparse pages whose bytes do not overlap on one physical page. No address changes.
 *
 * A round surveys the arenas, and if enough is to be gained, plans and commits in short steps. */
#pragma once

#include "merge/segments.h"

/* Whether a round could find anything to do. */
bool merge_may_gain(void);

/* Takes one step, starting a round if one is due. Returns whether the round goes on. */
bool merge_tick(void);

/* Runs a whole round over every arena. Returns NULL, or what cut it short. */
const char *merge_run(void);

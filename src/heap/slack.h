/* Finds the pages of arenas on which every slot is free, and returns them to the system. */
#pragma once

#include "heap/shard.h"

/* One pass over the unsettled arenas of all the shards. It starts zeroed. */
struct slack_search {
    bool only_long_runs; /* and the arenas stay listed for a later pass */
    bool only_unused;    /* spares the arenas that have given out slots since the last pass */
    size_t shards_begun, arenas_left;
    size_t released_bytes;
};

/* Makes a few system calls at most. Returns whether the pass goes on. */
bool slack_search_some(struct slack_search *search);

/* For a locked arena, in a critical section. It lets go of the lock for each system call. Returns
 * the bytes released. The arena may be empty by then, but it stays until the caller deletes it. */
size_t slack_release(struct arena *arena);

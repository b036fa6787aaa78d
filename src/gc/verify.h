/* The checks of verify=1. Each aborts on a fault, and needs a stopped world. */
#pragma once

#include "gc/garbage_map.h"
#include "roots/roots.h"

/* Before condemning: every state is current, and known to its arena's summary. */
void verify_states(void);

/* After a young mark with tracking: a scan of all the roots and all the old blocks finds nothing
 * more. */
void verify_young_mark(const struct roots *roots);

/* After a full mark: all that a replica found unreachable in the same stop must be unmarked. */
void verify_garbage_map(const struct garbage_map *map);

/* Frees what marking left condemned. Arenas are swept lazily, a few at a time, while the program
 * runs. These need the sweep lock or a stopped world, unless they say otherwise. */
#pragma once

#include "gc/garbage_map.h"
#include "heap/block.h"
#include "os/lock.h"

/* Also guards the budget. Its holder never stops the world. */
INTERNAL struct lock sweep_lock;

/* Totals over all collections. Threads add to them without the lock. */
struct swept {
    size_t small_bytes, large_bytes;
    bool met_freed_garbage; /* the program has freed a block that a replica found unreachable */
};

INTERNAL struct swept swept;

/* What becomes of unreachable blocks. */
enum garbage_fate { GARBAGE_SPARED, GARBAGE_SUSPECTED, GARBAGE_RECLAIMED };

/* In a stopped world, once marking is over. Large blocks are found at once. So are all others
 * unless they are reclaimed, since the program must not meet a stale one that it may free. */
void sweep_begin(enum garbage_fate fate);

/* In place of that, at any time after generations_reprieve. The condemned blocks that the map does
 * not list, which with NULL are all, go to the oldest generation. After generations_renew_oldest
 * only that generation is swept. The map must last as the sweep does. */
void sweep_begin_by_map(const struct garbage_map *map, bool is_of_oldest, enum garbage_fate fate);

/* Before sweep_begin. It may stop counting once past `limit`. */
size_t sweep_condemned_bytes(size_t limit);

/* From now until the next sweep begins, condemned blocks are promoted as if they had been marked.
 */
void sweep_spare_the_rest(void);

/* Sweeps until so many bytes are freed or so many arenas visited. Returns whether it is done. */
bool sweep_some(size_t bytes, size_t arenas);

/* The same for the arenas of one shard. It needs no lock, and any number of threads may be at it.
 */
bool sweep_shard(size_t shard, size_t bytes, size_t arenas);

/* Told of a block that may have a sample, as it is reclaimed. A lock of the heap's is held. */
INTERNAL void (*sweep_on_sampled)(struct block block);

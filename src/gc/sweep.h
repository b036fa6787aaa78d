/* Frees what marking left condemned. Arenas are swept lazily, a few at a time, while the program
 * runs. These need the sweep lock. */
#pragma once

#include "heap/block.h"
#include "os/lock.h"

/* Also guards the budget. Its holder never stops the world. */
INTERNAL struct lock sweep_lock;

/* Totals over all collections. */
struct swept {
    size_t small_bytes, large_bytes;
};

INTERNAL struct swept swept;

/* In a stopped world, once marking is over. Large blocks are found at once. */
void sweep_begin(void);

/* In place of that, promotes all condemned blocks before the program can free one. */
void sweep_spare_all(bool as_suspects);

/* Before either. It may stop counting once past `limit`. */
size_t sweep_condemned_bytes(size_t limit);

/* From now until the next sweep_begin, condemned blocks are promoted as if they had been marked. */
void sweep_spare_the_rest(void);

/* Sweeps until so many bytes are freed or so many arenas visited. Returns whether it is done. */
bool sweep_some(size_t bytes, size_t arenas);

/* Told of a block that may have a sample, as it is reclaimed. A lock of the heap's is held. */
INTERNAL void (*sweep_on_sampled)(struct block block);

/* sample=BYTES in manual and collect modes, whose blocks have no origins.
 *
 * Each thread counts down the bytes that it allocates, and a block in which the count runs out gets
 * a record on the side. So the tally's totals are estimates too. */
#pragma once

#include "base/history.h"
#include "profile/origin.h"

/* For an object that may move, which a record would not follow. */
#define BY_MOVABLE ((enum snapshot_allocator)(BY_MALLOC | 2 << ORIGIN_ALLOCATOR_BITS))

struct sample {
    struct sample *next; /* in its arena */
    uintptr_t token;     /* see counts.h */
    uint64_t weight;     /* see sampling.h */
    size_t size;
    uint32_t frame, allocator;
};

bool samples_prepare(void);

/* Call before a block is allocated. It takes `bytes` from the thread's count, which starts at 0,
 * and returns a record if the block is chosen. The caller may itself take them while that leaves 0
 * or more, for a block of fewer than `sample` bytes. */
struct sample *samples_choose(ptrdiff_t *count, size_t bytes, size_t size,
                              enum snapshot_allocator call);

/* Then gives it to the block, which may be NULL. `count` tells later whether it was temporary. */
void samples_attach(struct sample *sample, void *pointer, ptrdiff_t count);

/* Call before a block is freed, or its pages are moved. */
void samples_note_freed(struct block block, ptrdiff_t count);

void samples_note_resized(struct extent *large, size_t size, ptrdiff_t count);

/* NULL if it has none. Needs a stopped world, or the lock of the arena's shard. */
const struct sample *samples_find(struct block block);

/* Call before the loader opens a library. No origin says when it closes one. */
void samples_before_opening(void);

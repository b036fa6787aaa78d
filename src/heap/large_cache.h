/* In manual mode, each shard keeps a few of the large blocks that its threads freed last, so that
 * their reuse takes no lock that all threads share. To the extents they are still large blocks. */
#pragma once

#include "heap/extent.h"

void large_cache_enable(void);

/* A block of at least this size, and not much more; or NULL. */
struct extent *large_cache_take(size_t bytes);
/* Frees a block with ordinary pages, unless it returns false. */
bool large_cache_put(struct extent *block);

/* Call before asking the extents for so much, so that the heap does not grow past cached blocks. */
void large_cache_yield(size_t bytes);

/* Empties the caches of all the shards. */
void large_cache_flush(void);

struct large_cache_totals {
    size_t count, bytes;
};
struct large_cache_totals large_cache_totals(void);

void large_cache_for_each_lock(void (*apply)(struct lock *));

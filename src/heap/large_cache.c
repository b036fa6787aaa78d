#include "heap/large_cache.h"

#include "heap/cache_registry.h"
#include "heap/large.h"
#include "heap/purge.h"
#include "os/message.h"

#define SHARD_BYTES (8 * MIB)
enum { MAX_BLOCKS = 16 };
/* Towards the thread's next look at the clock, a large block counts for this many small ones. */
enum { FREES_PER_BLOCK = 16 };

static BULKY struct large_cache {
    struct lock lock; /* before the extents' */
    uint32_t count, total_bytes;
    uint32_t bytes[MAX_BLOCKS]; /* oldest first */
    struct extent *blocks[MAX_BLOCKS];
} OWN_CACHE_LINE caches[OPTIONS_MAX_SHARDS];

static size_t shard_bytes; /* 0 until enabled */

void large_cache_enable(void) { shard_bytes = SHARD_BYTES; }

ALWAYS_INLINE struct extent *remove_at(struct large_cache *cache, size_t index) {
    struct extent *block = cache->blocks[index];
    STORE(cache->total_bytes, cache->total_bytes - cache->bytes[index]);
    STORE(cache->count, cache->count - 1);
    for (; index < cache->count; index++) {
        cache->bytes[index] = cache->bytes[index + 1];
        cache->blocks[index] = cache->blocks[index + 1];
        COMPILER_BARRIER(); /* A call to memmove would take longer. */
    }
    return block;
}

struct extent *large_cache_take(size_t bytes) {
    struct large_cache *cache = &caches[thread_cache->shard];
    if (bytes > shard_bytes / 2 || !LOAD(cache->count)) return NULL;
    lock_acquire(&cache->lock);
    size_t best = MAX_BLOCKS, least_waste = bytes / 4;
    for (size_t index = 0; index < cache->count; index++) {
        size_t waste = cache->bytes[index] - bytes; /* wraps round if it is too small */
        best = waste <= least_waste ? index : best;
        least_waste = min_size(waste, least_waste);
    }
    struct extent *block = best < MAX_BLOCKS ? remove_at(cache, best) : NULL;
    if (block) STORE(block->is_cached, false);
    lock_release(&cache->lock);
    return block;
}

/* Returns the bytes that it gave to the extents. */
NEVER_INLINE static size_t shrink(struct large_cache *cache, size_t count, size_t bytes) {
    size_t before = cache->total_bytes;
    lock_acquire(&extents.lock);
    while (cache->count > count || cache->total_bytes > bytes) {
        struct extent *block = remove_at(cache, 0);
        large_retire(block);
        extent_free(block, extent_size(block));
    }
    lock_release(&extents.lock);
    return before - cache->total_bytes;
}

bool large_cache_put(struct extent *block) {
    size_t bytes = extent_size(block), given = 0;
    if (bytes > shard_bytes / 2 || !cache_registry_own()) return false;
    struct large_cache *cache = &caches[thread_cache->shard];
    lock_acquire(&cache->lock);
    if (cache->count == MAX_BLOCKS || cache->total_bytes + bytes > shard_bytes)
        given = shrink(cache, MAX_BLOCKS - 2, shard_bytes - bytes);
    /* Two threads that free it at once may hold different locks. */
    if (__atomic_exchange_n(&block->is_cached, true, __ATOMIC_RELAXED))
        os_die("free(%p): double free", (void *)block->start);
    cache->bytes[cache->count] = (uint32_t)bytes;
    cache->blocks[cache->count] = block;
    STORE(cache->count, cache->count + 1);
    STORE(cache->total_bytes, cache->total_bytes + (uint32_t)bytes);
    lock_release(&cache->lock);
    if (given) purge_if_due(given);
    cache_count_frees(thread_cache, FREES_PER_BLOCK);
    return true;
}

void large_cache_yield(size_t bytes) {
    struct large_cache *cache = &caches[thread_cache->shard];
    if (!LOAD(cache->count) || LOAD(extents.idle_bytes) >= bytes) return;
    lock_acquire(&cache->lock);
    shrink(cache, MAX_BLOCKS, excess_over(cache->total_bytes, bytes));
    lock_release(&cache->lock);
}

void large_cache_flush(void) {
    for (struct large_cache *cache = caches; cache < caches + shard_count; cache++) {
        if (!LOAD(cache->count)) continue;
        lock_acquire(&cache->lock);
        shrink(cache, 0, 0);
        lock_release(&cache->lock);
    }
}

struct large_cache_totals large_cache_totals(void) {
    struct large_cache_totals totals = {0};
    for (const struct large_cache *cache = caches; cache < caches + shard_count; cache++) {
        totals.count += LOAD(cache->count);
        totals.bytes += LOAD(cache->total_bytes);
    }
    return totals;
}

void large_cache_for_each_lock(void (*apply)(struct lock *)) {
    for (size_t index = 0; index < shard_count; index++) apply(&caches[index].lock);
}

/* A thread's cache of free slots: for each size class, a stack of the slots that it freed, whoever
 * allocated them, and a run to bump through when the stack is empty. Only its thread changes it. */
#pragma once

#include <pthread.h>

#include "heap/shard.h"

struct bin {
    void **top;   /* the slot freed last; below the first lies NULL */
    void **limit; /* a push fails if `top` is this high; a refill may put it higher */
    uintptr_t cursor, end;
};

/* What the slow paths know of a bin. */
struct bin_history {
    void **floor;         /* the NULL at the bottom of the stack */
    uint16_t room;        /* entries that the stack's memory holds */
    uint16_t batch;       /* slots that the last refill asked for */
    uint32_t flushed;     /* slots given back since then */
    bool active;          /* took a slow path since the last scavenge */
    bool run_was_zero;    /* when the last refill took it */
    uint16_t fingerprint; /* of `top` and `cursor` at the last scavenge */
    bool is_scattering;   /* its flushes go to many arenas */
};

/* For the modes that keep block states. Their refills fill it in. */
struct bin_tags {
    uint8_t *run_state; /* of the slot at the cursor */
    uint8_t *run_summary;
    void **zero_top; /* the stack's slots up to here read as zero */
    bool run_is_zero;
};

struct cache {
    struct bin bins[CLASS_COUNT];
    ptrdiff_t frees_to_tick; /* until the thread looks at the clock */
    unsigned moves;          /* odd while slots are between the cache and a shard */
    struct bin_tags tags[CLASS_COUNT];
    struct bin_history histories[CLASS_COUNT];
    size_t capacity_bytes; /* of all the stacks */
    size_t slow_paths, taken_bytes;
    size_t frees_per_tick;
    uint64_t last_tick;
    unsigned epoch;        /* the purge's, at the last tick */
    size_t uncached_frees; /* how many more blocks of other threads it will decline to cache */
    size_t shard;
    struct link link;
    pthread_mutex_t owner_alive;
};

/* A thread that has no cache of its own has this one, whose bins are both empty and full. So the
 * fast paths never ask whether there is a cache. The same goes for class 0 of every cache. */
INTERNAL const struct cache no_cache;
INTERNAL THREAD_LOCAL struct cache *thread_cache;

/* Returns NULL if the bin is empty. */
ALWAYS_INLINE void *cache_pop(size_t size_class) {
    struct bin *bin = &thread_cache->bins[size_class];
    void **top = bin->top, *slot = *top;
    if (LIKELY(slot)) {
        STORE(bin->top, top - 1);
        return slot;
    }
    uintptr_t cursor = bin->cursor;
    if (UNLIKELY(cursor == bin->end)) return NULL;
    STORE(bin->cursor, cursor + class_slot_bytes[size_class]);
    if (!cursor) __builtin_unreachable();
    return (void *)cursor;
}

ALWAYS_INLINE bool cache_has_room(size_t size_class) {
    return thread_cache->bins[size_class].top < thread_cache->bins[size_class].limit;
}

/* Fails if the bin is full. `top` is the bin's. */
ALWAYS_INLINE bool bin_push(struct bin *bin, void **top, void *slot) {
    if (UNLIKELY(top >= bin->limit)) return false;
    STORE(top[1], slot);
    __atomic_store_n(&bin->top, top + 1, __ATOMIC_RELEASE);
    return true;
}

ALWAYS_INLINE bool cache_push(size_t size_class, void *slot) {
    struct bin *bin = &thread_cache->bins[size_class];
    return bin_push(bin, bin->top, slot);
}

/* There is no timer, so it is the program's frees that make unused memory go back. */
void cache_tick(void);
/* For a thread with a cache of its own. */
ALWAYS_INLINE void cache_count_frees(struct cache *cache, ptrdiff_t count) {
    if (UNLIKELY((cache->frees_to_tick -= count) < 0)) cache_tick();
}

/* Gives an empty bin of the thread's own cache some slots. Fails if it can have no cache, or if
 * memory has run out. */
bool cache_refill(size_t size_class);

/* Takes one slot straight from an arena. Returns NULL when memory has run out. */
void *cache_bypass(size_t size_class);

/* For when cache_push fails. */
void cache_flush_and_push(size_t size_class, void *slot);

ALWAYS_INLINE void cache_free(size_t size_class, void *slot) {
    if (UNLIKELY(!cache_push(size_class, slot))) cache_flush_and_push(size_class, slot);
}

/* Gives one slot straight to its arena. Aborts if it is free there already. */
void cache_bypass_free(size_t size_class, void *slot);

/* Gives every slot back to its arena. */
void cache_flush(struct cache *cache);

/* Empties a cache without giving anything back, for one that is new or cannot be trusted. */
void cache_reset(struct cache *cache);

/* An estimate, unless it is the calling thread's. */
size_t cache_held_bytes(const struct cache *cache);

/* Whether a cache, of any thread, holds the slot. In doubt it does not. */
bool cache_holds(const struct cache *cache, size_t size_class, const void *slot);

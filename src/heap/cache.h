/* A thread's cache of free slots: for each size class, a stack of the slots that it freed, whoever
 * allocated them, and a run to bump through when the stack is empty. Only its thread changes it. */
#pragma once

#include <pthread.h>

#include "heap/shard.h"

struct bin {
    void **top;   /* the slot freed last; below the first lies NULL */
    void **limit; /* where `top` is when the stack is full */
    uintptr_t cursor, end;
};

/* What the slow paths know of a bin. */
struct bin_history {
    void **floor;  /* the NULL at the bottom of the stack */
    uint16_t room; /* entries that the stack's memory holds */
    uint8_t flushes_in_a_row;
    bool active;          /* took a slow path since the last scavenge */
    bool run_was_zero;    /* when the last refill took it */
    uint16_t fingerprint; /* of `top` and `cursor` at the last scavenge */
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
    struct bin_tags tags[CLASS_COUNT];
    struct bin_history histories[CLASS_COUNT];
    size_t capacity_bytes; /* of all the stacks */
    size_t slow_paths, taken_bytes;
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

/* Fails if the bin is full, or if this slot was also the last one freed. */
ALWAYS_INLINE bool cache_push(size_t size_class, void *slot) {
    struct bin *bin = &thread_cache->bins[size_class];
    void **top = bin->top;
    if (UNLIKELY(top == bin->limit) || UNLIKELY(*top == slot)) return false;
    top[1] = slot;
    STORE(bin->top, top + 1);
    return true;
}

ALWAYS_INLINE bool cache_has_room(size_t size_class) {
    return thread_cache->bins[size_class].top != thread_cache->bins[size_class].limit;
}

/* Whether this slot is the one that the thread freed last in its class. */
ALWAYS_INLINE bool cache_holds_last(size_t size_class, const void *slot) {
    return *thread_cache->bins[size_class].top == slot;
}

/* Gives an empty bin of the thread's own cache some slots. Fails if it can have no cache, or if
 * memory has run out. */
bool cache_refill(size_t size_class);

/* Takes one slot straight from an arena. Returns NULL when memory has run out. */
void *cache_bypass(size_t size_class);

/* For when cache_pop fails. */
static inline void *cache_refill_and_pop(size_t size_class) {
    return cache_refill(size_class) ? cache_pop(size_class) : cache_bypass(size_class);
}

/* For when cache_push fails. Aborts on a double free. */
void cache_flush_and_push(size_t size_class, void *slot);

ALWAYS_INLINE void cache_free(size_t size_class, void *slot) {
    if (UNLIKELY(!cache_push(size_class, slot))) cache_flush_and_push(size_class, slot);
}

/* Gives every slot back to its arena. */
void cache_flush(struct cache *cache);

/* Empties a cache without giving anything back, for one that is new or cannot be trusted. */
void cache_reset(struct cache *cache);

/* An estimate, unless it is the calling thread's. */
size_t cache_held_bytes(const struct cache *cache);

/* A thread's cache of free slots: for each size class, a stack of the slots that it freed, whoever
 * allocated them, and a run to bump through when the stack is empty. Only its thread changes it. */
#ifndef TENURE_HEAP_CACHE_H
#define TENURE_HEAP_CACHE_H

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
    bool run_is_zero;     /* the slots that the run still has read as zero */
    uint16_t fingerprint; /* of `top` and `cursor` at the last scavenge */
};

struct cache {
    struct bin bins[CLASS_COUNT];
    struct bin_history histories[CLASS_COUNT];
    size_t capacity_bytes; /* of all the stacks */
    size_t slow_paths;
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
    if (slot) {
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

/* Whether cache_pop would give a slot that reads as zero. */
ALWAYS_INLINE bool cache_next_is_zero(size_t size_class) {
    return !*thread_cache->bins[size_class].top && thread_cache->histories[size_class].run_is_zero;
}

ALWAYS_INLINE bool cache_is_empty(size_t size_class) {
    const struct bin *bin = &thread_cache->bins[size_class];
    return !*bin->top && bin->cursor == bin->end;
}

/* Whether this slot is the one that the thread freed last in its class. */
ALWAYS_INLINE bool cache_holds_last(size_t size_class, const void *slot) {
    return *thread_cache->bins[size_class].top == slot;
}

/* Whether the slot that was just popped came from a run that reads as zero. */
static inline bool cache_run_is_zero_before(size_t size_class, const void *slot) {
    return thread_cache->histories[size_class].run_is_zero &&
           thread_cache->bins[size_class].cursor - class_slot_bytes[size_class] == (uintptr_t)slot;
}

/* Zeroes what is left of the run, all at once. */
void cache_zero_run(size_t size_class);

/* For when cache_pop fails. Returns NULL when memory has run out. */
void *cache_refill_and_pop(size_t size_class);

/* For when cache_push fails. Aborts on a double free. */
void cache_flush_and_push(size_t size_class, void *slot);

/* Gives every slot back to its arena. */
void cache_flush(struct cache *cache);

/* Empties a cache without giving anything back, for one that is new or cannot be trusted. */
void cache_reset(struct cache *cache);

/* An estimate, unless it is the calling thread's. */
size_t cache_held_bytes(const struct cache *cache);

#endif

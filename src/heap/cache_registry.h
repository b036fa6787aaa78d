/* Gives each thread a cache, and takes it back when the thread has gone. */
#pragma once

#include "heap/cache.h"

/* The first lock in the heap's order. */
INTERNAL struct lock cache_registry_lock;

void cache_registry_init(void);

struct cache *cache_registry_attach(void);

/* The calling thread's cache, made if need be. NULL if it is exiting or memory has run out. */
static inline struct cache *cache_registry_own(void) {
    return LIKELY(thread_cache != &no_cache) ? thread_cache : cache_registry_attach();
}

/* The most bytes of capacity that one cache should have. */
INTERNAL size_t cache_share;

/* Flushes the caches of the calling thread and of all that have gone. */
void cache_registry_flush(void);

/* The ring of all caches, by their links. Needs a stopped world. */
struct link *cache_registry_ring(void);

size_t cache_registry_held_bytes(void);
bool cache_registry_holds(size_t size_class, const void *slot);

/* In a child, where the other threads do not exist. */
void cache_registry_drop_others(void);

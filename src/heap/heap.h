/* The heap as a whole. */
#pragma once

#include "heap/cache.h"
#include "heap/large.h"

/* Requests of this many bytes and up go to the large object heap. */
INTERNAL size_t heap_large_threshold;

/* Follows space_init. */
void heap_init(void);

/* The class for `size` bytes so aligned, of which the program asked for `requested`; or 0 if the
 * block has to be a large one. */
size_t heap_class_for(size_t requested, size_t size, size_t alignment);

/* Gives back all the memory and address space that it can, because an allocation has failed. */
void heap_make_room(void);

/* Returns whether any memory went back to the system. */
bool heap_trim(size_t keep);

/* In slots and large blocks, including what thread caches hold. Takes no lock. */
static inline size_t heap_used_bytes(void) {
    return shards_used_bytes() + LOAD(extents.large_bytes);
}

/* mapped >= dirty;  dirty >= idle + large */
struct heap_usage {
    size_t mapped_bytes, dirty_bytes, idle_bytes;
    size_t small_bytes, large_bytes; /* in live blocks */
    size_t cached_bytes, metadata_bytes;
    size_t large_count, free_extent_count;
    size_t free_slots[CLASS_COUNT];
};

struct heap_usage heap_usage(void);

/* In the order in which they may be taken. */
void heap_for_each_lock(void (*apply)(struct lock *));

/* Aborts unless the heap's invariants hold. Needs a stopped world. */
void heap_verify(void);

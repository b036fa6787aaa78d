/* What collect and audit modes both add to a block's life: a state, padding and zeroing. */
#pragma once

#include <string.h>

#include "gc/generation.h"
#include "heap/block.h"
#include "heap/cache.h"

/* A block is one byte longer than asked, so that a pointer past its end still points into it. */
enum { PADDING = 1 };

/* These return a zeroed block, or NULL if memory has run out. The size includes the padding. */
void *stateful_take_small(size_t size_class);
void *stateful_take_large(size_t size, size_t alignment);

/* Takes any pointer that free does. */
void stateful_release(void *pointer);

/* Call before a live block of this state gives up these bytes. */
void stateful_note_freed(uint8_t state, uintptr_t start, uintptr_t end);
/* Call before a large block is freed or moved. */
void stateful_retire_large(struct extent *large);

/* The common cases follow, for a mode to inline. */

void *stateful_zero_pages(char *slot, size_t bytes);

ALWAYS_INLINE void *stateful_zero(char *slot, size_t bytes) {
    enum { STEP = 2 * MIN_ALIGNMENT };
    if (bytes > 2 * STEP)
        return bytes > PAGE_BYTES ? stateful_zero_pages(slot, bytes) : memset(slot, 0, bytes);
    /* Stores that may overlap cover each size up to 64 without a branch. */
    size_t last = bytes - MIN_ALIGNMENT, inner = bytes > STEP ? MIN_ALIGNMENT : 0;
    memset(slot, 0, MIN_ALIGNMENT);
    memset(slot + inner, 0, MIN_ALIGNMENT);
    memset(slot + last - inner, 0, MIN_ALIGNMENT);
    memset(slot + last, 0, MIN_ALIGNMENT);
    return slot;
}

/* Takes a block from a bin, in a critical section. Returns NULL if the bin is empty. */
ALWAYS_INLINE void *stateful_pop(size_t size_class, bool *is_zero) {
    struct cache *cache = thread_cache;
    struct bin_tags *tags = &cache->tags[size_class];
    void **top = cache->bins[size_class].top;
    bool from_stack = *top != NULL;
    void *block = cache_pop(size_class);
    if (from_stack) {
        *is_zero = top == tags->zero_top;
        if (*is_zero) tags->zero_top = top - 1;
        generation_note_small(block);
    } else if (LIKELY(block)) {
        *is_zero = tags->run_is_zero;
        generation_note_state(tags->run_state++, tags->run_summary);
    }
    return block;
}

/* Marks the small block that starts here as free, in a critical section. Returns the state that it
 * had, or STATE_FREE if there is no such block. */
ALWAYS_INLINE uint8_t stateful_mark_free(uintptr_t address) {
    const struct arena *arena = arena_at(address);
    size_t slot = arena_slot_of(arena, address);
    uint8_t *place = &arena->states[slot], state = LOAD(*place);
    if (UNLIKELY(arena_slot_start(arena, slot) != address || !state_is_live(state)))
        return STATE_FREE;
    STORE(*place, STATE_FREE);
    return state;
}

/* A block's note says what the program has declared about it through <tenure.h>. It is 0 for a
 * plain block, and an arena has no notes at all until one of its blocks needs one.
 *
 * It holds the number of the block's layout or, for a block with weak handles or a finalizer, that
 * of a watch, which holds the layout's in turn. */
#ifndef TENURE_GC_NOTE_H
#define TENURE_GC_NOTE_H

#include "gc/layout.h"
#include "gc/record_pool.h"
#include "heap/arena.h"

enum {
    NOTE_WATCHED = 1 << LAYOUT_NUMBER_BITS,
    NOTE_NUMBER = NOTE_WATCHED - 1,
    /* These two last for one full collection. */
    NOTE_PINNED = NOTE_WATCHED << 1,
    NOTE_MOVED = NOTE_WATCHED << 2, /* and its first word says where to */
};

struct watch {
    struct record_head head; /* the block, and the next watch in the finalizer queue */
    uint32_t *note;          /* A block that is being freed can no longer be looked up. */
    uint32_t layout : LAYOUT_NUMBER_BITS, is_queued : 1;
    uint32_t first_weak_handle;
    void (*finalize)(void *object);
};

INTERNAL struct record_pool watches;

ALWAYS_INLINE const struct tenure_layout *note_layout(uint32_t note) {
    uint32_t number = note & NOTE_NUMBER;
    return layout_numbered(
        note & NOTE_WATCHED ? ((struct watch *)record_at(&watches, number))->layout : number);
}

struct noted_block {
    uintptr_t start; /* 0 if no block holds the address */
    uint32_t *note;  /* NULL if its arena has none */
};

/* The caller has stopped the world, or holds the block alive and holds the extents' lock if it
 * might be a large one. */
struct noted_block note_find(uintptr_t address);

/* Finds a live block, in a critical section. `create` gives its arena notes, memory allowing. */
struct noted_block note_look_up(uintptr_t address, bool create);

/* In a critical section. Returns NULL when memory has run out. */
uint32_t *notes_of_arena(struct arena *arena);

/* Of a block that the caller holds alive. NULL if it is large, or its arena has no notes. */
ALWAYS_INLINE uint32_t *note_of_small_block(uintptr_t start) {
    if (UNLIKELY(!LOAD(*space_class(start)))) return NULL;
    const struct arena *arena = arena_at(start);
    uint32_t *notes = __atomic_load_n(&arena->notes, __ATOMIC_ACQUIRE);
    return LIKELY(notes) ? notes + arena_slot_of(arena, start) : NULL;
}

static inline const struct tenure_layout *noted_layout(struct noted_block block) {
    return block.note ? note_layout(LOAD(*block.note)) : NULL;
}

#endif

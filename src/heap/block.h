/* From an address to its block. */
#pragma once

#include "heap/arena.h"
#include "heap/large.h"

/* The first half of a look-up, which reads only the tables. The marker does many of these before it
 * finishes any, so that their cache misses overlap. */
struct location {
    uintptr_t address, owner; /* its unit's */
    size_t slot;              /* if the owner is an arena */
};

ALWAYS_INLINE bool owner_is_arena(uintptr_t owner) { return owner && !(owner & OWNER_IS_EXTENT); }

ALWAYS_INLINE struct location block_locate(const struct chunk *chunk, uintptr_t address) {
    uintptr_t owner =
        __atomic_load_n(&chunk->owners[space_unit_in_chunk(address)], __ATOMIC_ACQUIRE);
    return (struct location){
        address, owner,
        LIKELY(owner_is_arena(owner)) ? arena_slot_of((struct arena *)owner, address) : 0};
}

/* A large block, or a slot whether or not it is in use. All zero stands for neither. */
struct block {
    uintptr_t start;
    size_t bytes;
    struct extent *large;
    struct arena *arena;
    size_t slot;
};

ALWAYS_INLINE struct block block_of_slot(struct arena *arena, size_t slot) {
    if (UNLIKELY(slot >= arena->slot_count)) return (struct block){0};
    return (struct block){arena_slot_start(arena, slot), arena->slot_bytes, NULL, arena, slot};
}

ALWAYS_INLINE struct block block_of_large(struct extent *large) {
    return large ? (struct block){large->start, extent_size(large), large, NULL, 0}
                 : (struct block){0};
}

ALWAYS_INLINE struct block block_find(uintptr_t address, struct extent *(*find_large)(uintptr_t)) {
    if (UNLIKELY(!space_contains(address))) return (struct block){0};
    struct location at = block_locate(space_chunk(address), address);
    return LIKELY(owner_is_arena(at.owner)) ? block_of_slot((struct arena *)at.owner, at.slot)
                                            : block_of_large(find_large(address));
}

/* Takes any address. Needs the extents' lock or a stopped world, unless it is in a live slot. */
ALWAYS_INLINE struct block block_holding(uintptr_t address) {
    return block_find(address, large_find);
}

/* Takes any address, and needs no lock. The answer lasts only if the caller owns the block. */
ALWAYS_INLINE struct block block_starting_at(uintptr_t address) {
    struct block block = block_find(address, large_block_at);
    return LIKELY(block.start == address) ? block : (struct block){0};
}

/* In the modes that keep states. */
ALWAYS_INLINE uint8_t block_state(struct block block) {
    if (LIKELY(block.arena)) return LOAD(block.arena->states[block.slot]);
    return block.large ? LOAD(block.large->state) : STATE_FREE;
}

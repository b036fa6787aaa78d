/* What audit mode remembers of each block: one word, beside the arena's states or in the extent. */
#ifndef TENURE_AUDIT_RECORD_H
#define TENURE_AUDIT_RECORD_H

#include "gc/generation.h"
#include "heap/large.h"

enum { RECORD_SITE_BITS = 24, RECORD_BIRTH_BITS = 15, RECORD_SLACK_BITS = 21 };

enum record_flag {
    RECORD_WAS_UNREACHABLE = 1, /* at a mark of check_collect */
    RECORD_IS_LINK_MAP = 2,     /* the loader frees it when it unloads a module that we know */
};

/* Changed only in a critical section or a stopped world. */
struct __attribute__((may_alias)) record {
    uint64_t flags : 2;
    uint64_t allocator : 2;
    uint64_t site : RECORD_SITE_BITS;   /* its innermost frame */
    uint64_t slack : RECORD_SLACK_BITS; /* the bytes of its slot or pages that were not requested */
    uint64_t birth : RECORD_BIRTH_BITS;
};

ALWAYS_INLINE struct record *record_of_slot(const struct arena *arena, size_t slot) {
    return (struct record *)&arena_records(arena)[slot];
}

ALWAYS_INLINE struct record *record_of_large(struct extent *block) {
    return (struct record *)&block->record;
}

/* The record of the live block that starts here, with the bytes that it occupies; or NULL. The
 * caller must own the block. */
ALWAYS_INLINE struct record *record_find(uintptr_t address, size_t *bytes) {
    if (!space_contains(address)) return NULL;
    if (UNLIKELY(!LOAD(*space_class(address)))) {
        struct extent *block = large_block_at(address);
        if (!block || block->state < STATE_FIRST_LIVE) return NULL;
        *bytes = extent_size(block);
        return record_of_large(block);
    }
    const struct arena *arena = arena_at(address);
    size_t slot = arena_slot_of(arena, address);
    if (arena_slot_start(arena, slot) != address || LOAD(arena->states[slot]) < STATE_FIRST_LIVE)
        return NULL;
    *bytes = arena->slot_bytes;
    return record_of_slot(arena, slot);
}

#endif

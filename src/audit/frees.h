/* What is remembered of freed blocks, to explain a misuse of one. */
#pragma once

#include "audit/snapshot_format.h"
#include "profile/origin.h"

/* What the origin of a free slot holds, until the slot is used again. */
struct __attribute__((may_alias)) epitaph {
    uint64_t allocator : ORIGIN_ALLOCATOR_BITS;
    uint64_t site : ORIGIN_SITE_BITS, free_site : ORIGIN_SITE_BITS;
    uint64_t check : 14; /* of the address, since a slot that was never used may hold anything */
};

ALWAYS_INLINE struct epitaph epitaph_of(uintptr_t start, struct origin origin, uint32_t free_site) {
    return (struct epitaph){origin.allocator, origin.site, free_site, hash_bits(start, 14) | 1};
}

/* A whole stack for every free would cost as much again as those of the allocations. So a call that
 * has freed this many blocks has only its own frame recorded from then on. */
enum { FREES_TRACED = 10000, FREE_CALL_BITS = 12 };

INTERNAL uint16_t frees_by_call[1 << FREE_CALL_BITS];

ALWAYS_INLINE bool frees_deserve_stack(uintptr_t return_address) {
    uint16_t *count = &frees_by_call[hash_bits(return_address, FREE_CALL_BITS)];
    uint16_t seen = LOAD(*count);
    if (LIKELY(seen >= FREES_TRACED)) return false;
    STORE(*count, seen + 1);
    return true;
}

/* Frees a live slot, in a critical section. The caller then gives it to a cache. */
ALWAYS_INLINE void frees_note_small(struct block block, uint32_t free_site) {
    struct epitaph epitaph = epitaph_of(block.start, *origin_of(block), free_site);
    origin_store(origin_of(block), &epitaph);
    STORE(block.arena->states[block.slot], STATE_FREE);
}

/* Only the latest of these are remembered. */
void frees_note_large(uintptr_t start, struct origin origin, uint32_t free_site);

/* Call around a free or realloc of what is no live block. Should that end the process, this
 * thread's snapshot explains it. */
void frees_begin_misuse(uintptr_t address, bool is_realloc, uint32_t site);
void frees_end_misuse(void);

/* Writes the section, if this thread is in such a call. */
void frees_write_misuse(void);

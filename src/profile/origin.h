/* A block's origin is its site, its size and its birth: one word, on the side. */
#pragma once

#include "heap/block.h"

enum {
    ORIGIN_ALLOCATOR_BITS = 4,
    ORIGIN_SITE_BITS = 23,
    ORIGIN_BIRTH_BITS = 15,
    ORIGIN_ROUNDING_BITS = 19, /* at most a third of the largest slot: see slot_is_wasteful */
};

enum origin_flag {
    ORIGIN_WAS_UNREACHABLE = 1, /* at a mark of check_collect */
    ORIGIN_IS_LINK_MAP = 2,     /* the loader frees it when it unloads a module that we know */
    ORIGIN_IS_IGNORED = 4,      /* the program says that it is no leak */
};

/* Changed only in a critical section or a stopped world. */
struct __attribute__((may_alias)) origin {
    uint64_t flags : 3;
    uint64_t allocator : ORIGIN_ALLOCATOR_BITS;
    uint64_t site : ORIGIN_SITE_BITS; /* its innermost frame */
    uint64_t rounding
        : ORIGIN_ROUNDING_BITS; /* the bytes of its slot or pages that were not requested */
    uint64_t birth : ORIGIN_BIRTH_BITS;
};

/* In the modes that keep origins. That of a free slot may hold anything. */
ALWAYS_INLINE struct origin *origin_of(struct block block) {
    return (struct origin *)(LIKELY(block.arena) ? &arena_origins(block.arena)[block.slot]
                                                 : &block.large->origin);
}

/* Takes an origin, or what stands in for one. gcc would store each field by itself, and so wait for
 * the word that it replaces to come from memory. */
ALWAYS_INLINE void origin_store(struct origin *place, const void *fields) {
    uint64_t word;
    __builtin_memcpy(&word, fields, sizeof word);
    STORE(*(uint64_t *)(void *)place, word);
}

/* The heap's address space, and the side tables that describe it.
 *
 * The space is one range from `base` to `base + span`. It is mapped in chunks of 2 MB, given to
 * arenas in units of 64 KB, and to large blocks in pages. Chunks that hold nothing may be unmapped.
 * The first unit is never used, so `base` itself points into no block. */
#pragma once

#include "os/memory.h"

#define UNIT_BYTES (64 * KIB)
#define CHUNK_BYTES HUGE_PAGE_BYTES
#define CHUNK_UNITS (CHUNK_BYTES / UNIT_BYTES)
#define CHUNK_PAGES (CHUNK_BYTES / PAGE_BYTES)

enum page_flag {
    PAGE_DIRTY,     /* may be resident and hold data; a page without it reads as zero */
    PAGE_RECLAIMED, /* last held blocks that the collector reclaimed */
    PAGE_OLD_FREED, /* has held an old block that the program freed; kept only under verify=1 */
    PAGE_MERGED,    /* is mapped from a file that other pages share, and is also dirty */
    PAGE_ALTERED,   /* the program has changed its protection, or what fork does with it */
    PAGE_FLAG_COUNT
};

/* In a unit's owner, tells a large block's extent from an arena. */
enum { OWNER_IS_EXTENT = 1 };

struct chunk {
    /* The unit's arena, or else the lowest large block that reaches into it, or else 0. */
    uintptr_t owners[CHUNK_UNITS];
    uint64_t page_flags[PAGE_FLAG_COUNT][CHUNK_PAGES / WORD_BITS];
    /* These two are set for an arena's first unit only. */
    uint8_t summaries[CHUNK_UNITS]; /* the collector's */
    uint8_t shards[CHUNK_UNITS];    /* 1 + the index of the shard whose lock guards the arena */
    bool mapped;
} __attribute__((aligned(CACHE_LINE_BYTES)));

struct space {
    /* What the fast paths read. Both limits stay 0 outside manual mode, and before start-up. */
    size_t fast_size_limit;
    size_t fast_span;
    uintptr_t base;
    uint8_t *classes; /* of each unit; apart from the chunks so that it stays in the cache */

    struct chunk *chunks;
    size_t span;

    /* Running totals: the bytes now dirty are the difference. */
    size_t dirtied_bytes __attribute__((aligned(CACHE_LINE_BYTES)));
    size_t cleaned_bytes;
    size_t mapped_bytes;
    size_t maybe_shared_bytes; /* a guess at what a fork still shares; a lost update is harmless */
};

INTERNAL struct space space;

void space_init(void);

/* Call before each fork. */
void space_note_fork(void);

ALWAYS_INLINE bool space_contains(uintptr_t address) {
    return address - space.base < __atomic_load_n(&space.span, __ATOMIC_ACQUIRE);
}

ALWAYS_INLINE struct chunk *space_chunk(uintptr_t address) {
    return &space.chunks[(address - space.base) / CHUNK_BYTES];
}

ALWAYS_INLINE size_t space_unit_in_chunk(uintptr_t address) {
    return address / UNIT_BYTES % CHUNK_UNITS;
}

ALWAYS_INLINE uintptr_t *space_owner(uintptr_t address) {
    return &space_chunk(address)->owners[space_unit_in_chunk(address)];
}

ALWAYS_INLINE uint8_t *space_class(uintptr_t address) {
    return &space.classes[(address - space.base) / UNIT_BYTES];
}

/* Takes any address. */
ALWAYS_INLINE size_t space_class_or_0(uintptr_t address) {
    return LIKELY(space_contains(address)) ? LOAD(*space_class(address)) : 0;
}

static inline size_t space_dirty_bytes(void) {
    size_t cleaned = LOAD(space.cleaned_bytes);
    return excess_over(LOAD(space.dirtied_bytes), cleaned);
}

/* These three need the extents' lock. Sizes are whole chunks; ranges need not be. */

/* Adds mapped memory to the top, `gap` bytes above the old top. */
enum os_map_result space_grow(size_t gap, size_t size);
/* Maps every chunk that the range touches. */
enum os_map_result space_map(uintptr_t start, uintptr_t end);
/* Unmaps every chunk that lies wholly in the range. */
void space_unmap(uintptr_t start, uintptr_t end);

/* The rest need only that the caller owns the pages. They cover every page that the range touches,
 * and those that change flags return the bytes of the pages that changed. */

size_t space_set_flag(enum page_flag flag, uintptr_t start, uintptr_t end);
size_t space_clear_flag(enum page_flag flag, uintptr_t start, uintptr_t end);
size_t space_count_flag(enum page_flag flag, uintptr_t start, uintptr_t end);

size_t space_mark_dirty(uintptr_t start, uintptr_t end);
size_t space_mark_clean(uintptr_t start, uintptr_t end);

/* Puts clean ordinary memory in place of any pages that are merged or altered. Returns whether none
 * are left. */
bool space_restore(uintptr_t start, uintptr_t end);

/* Returns dirty pages to the system. Gives the bytes released, which is 0 for locked memory. None
 * of them may be merged: such a page would go back to showing its file. */
size_t space_release(uintptr_t start, uintptr_t end);

/* Zeroes exactly this range, without touching clean pages. */
void space_zero(uintptr_t start, uintptr_t end);

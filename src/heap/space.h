/* The heap's address space, and the side tables that describe it.
 *
 * The space is one range from `base` to `base + span`. It is given to arenas in units of 64 KB, and
 * to large blocks in pages. Chunks of 2 MB that hold nothing may be unmapped.
 * The first unit is never used, so `base` itself points into no block. */
#pragma once

#include "os/lock.h"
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
    PAGE_JOINED,    /* is merged, in one mapping with the page before it */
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
    uint32_t mapped_units;
    bool may_be_huge;
} OWN_CACHE_LINE;

/* Whether an address is the start of a slot, for each unit: see heap/safety.h. */
struct slot_test {
    uint64_t multiplier;
    uint32_t arena_start; /* its low bits */
    uint32_t bound;       /* 0 fails every address; the low byte is the class */
};

struct space {
    /* What the fast paths read. Both limits stay 0 outside manual mode, and before start-up. */
    size_t fast_size_limit;
    size_t fast_span;
    uintptr_t base;
    struct slot_test *slot_tests; /* in manual mode */
    uintptr_t key_secret;

    uint8_t *classes; /* of each unit; apart from the chunks so that it stays in the cache */
    struct chunk *chunks;
    size_t span;

    bool has_replaceable_pages OWN_CACHE_LINE; /* any has ever been merged or altered */
    bool has_forked;

    /* Running totals: the bytes now dirty are the difference. */
    size_t dirtied_bytes OWN_CACHE_LINE;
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

/* Matches the top byte of every address in the heap. */
static inline struct cpu_filter space_address_filter(void) {
    return cpu_filter_new((uint8_t)(space.base >> CPU_TOP_BYTE_SHIFT),
                          (uint8_t)((space.base + space.span) >> CPU_TOP_BYTE_SHIFT));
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

/* These two take any address. */
static inline bool space_is_mapped(uintptr_t address) {
    return space_contains(address) &&
           LOAD(space_chunk(address)->mapped_units) >> space_unit_in_chunk(address) & 1;
}
/* The first address of [start, end) that is mapped heap, or is not; or else `end`. */
uintptr_t space_find_mapped(uintptr_t start, uintptr_t end, bool mapped);

/* Held while mapping, which only threads that would meet in the kernel anyway wait for. */
INTERNAL struct lock mapping_lock;

/* Adds whole units to the top, `gap` bytes above the old top. Needs that lock. */
enum os_map_result space_grow(size_t gap, size_t size);

/* The caller owns the range. The first maps every chunk that it touches, and the second unmaps
 * every chunk that lies wholly in it. */
enum os_map_result space_map(uintptr_t start, uintptr_t end);
void space_unmap(uintptr_t start, uintptr_t end);

/* The rest need only that the caller owns the pages. They cover every page that the range touches,
 * and those that change flags return the bytes of the pages that changed. */

size_t space_set_flag(enum page_flag flag, uintptr_t start, uintptr_t end);
size_t space_clear_flag(enum page_flag flag, uintptr_t start, uintptr_t end);
size_t space_count_flag(enum page_flag flag, uintptr_t start, uintptr_t end);

/* A bit for each page of the unit. */
static inline uint16_t space_unit_flags(enum page_flag flag, uintptr_t unit) {
    size_t page = unit % CHUNK_BYTES / PAGE_BYTES;
    return (uint16_t)(LOAD(space_chunk(unit)->page_flags[flag][page / WORD_BITS]) >>
                      page % WORD_BITS);
}

size_t space_mark_dirty(uintptr_t start, uintptr_t end);
size_t space_mark_clean(uintptr_t start, uintptr_t end);

/* The first address of [start, end) whose page has the flag, or has not; or else `end`. */
uintptr_t space_find_flag(enum page_flag flag, uintptr_t start, uintptr_t end, bool value);

/* Extents: the runs of pages into which the whole space is divided.
 *
 * Arenas and large blocks are cut from the same free extents, and a freed one merges with its free
 * neighbours at once, so either kind of use can follow the other. Nothing here ever moves. */
#pragma once

#include "base/list.h"
#include "heap/space.h"
#include "os/lock.h"

enum extent_use {
    EXTENT_FREE,
    EXTENT_ARENA,
    EXTENT_LARGE,
    EXTENT_BUSY,     /* one thread is mapping or releasing it, without the lock */
    EXTENT_UNUSABLE, /* the first unit, or addresses that somebody else has mapped */
};

struct extent {
    uintptr_t start, end;
    struct extent *below, *above;
    uint8_t use;
    /* These describe a large block. */
    uint8_t state;  /* in the modes that keep block states */
    bool is_cached; /* it has been freed, and waits in heap/large_cache.h */
    bool has_huge_advice;
    uint32_t annotation;
    size_t asked_bytes;  /* by the latest malloc or realloc */
    size_t mapped_alone; /* the size of the mapping that glibc would have given it, or 0 */
    union {
        uint64_t origin;       /* in audit mode */
        struct sample *sample; /* in the others: see profile/samples.h */
    };

    /* These describe a free extent, and one that has just been allocated. */
    size_t dirty_bytes;
    uintptr_t dirty_start, dirty_end; /* bound its dirty pages, if it has any */
    uintptr_t release_below;          /* where releasing goes on after it has met locked pages */
    struct link by_size, by_age;
};

/* dirty pages in the space = idle_bytes + dirty pages of arenas + large_bytes */
struct extents {
    struct lock lock; /* held over a system call only when memory has run out */
    struct extent *lowest, *highest;
    size_t idle_bytes; /* dirty, in free extents */
    size_t arena_bytes, large_bytes;
    size_t large_count, free_count;
    size_t least_idle_bytes; /* since the purge last looked */
} OWN_CACHE_LINE;

INTERNAL struct extents extents;

static inline size_t extent_size(const struct extent *extent) {
    return extent->end - extent->start;
}

/* These need the lock, and the first two may let go of it for a while. Sizes are whole pages. */

/* Returns mapped pages, or NULL. */
struct extent *extent_allocate(size_t size, size_t alignment, enum extent_use use);
/* Moves the end of an extent up, if the pages are to be had. */
bool extent_extend(struct extent *extent, size_t size);

/* Makes an extent busy from this offset on, and returns that part; or NULL if there is no memory to
 * cut it. */
struct extent *extent_retire(struct extent *extent, size_t offset);
/* Frees a busy extent, of which so many bytes are dirty. Returns what it has become part of. */
struct extent *extent_free(struct extent *extent, size_t dirty_bytes);

/* The rest take the lock themselves. */

/* Frees a busy extent whose pages are ordinary again; or else takes it out of use for good. */
void extent_give_back(struct extent *extent, bool is_ordinary);

/* Accounts for the free pages from the end of an extent to `end` having become resident. */
void extents_note_resident(struct extent *extent, uintptr_t end);

/* Returns a few megabytes to the system, from the extent that has been idle for longest. */
struct release {
    size_t tried_bytes, released_bytes;
    bool is_over; /* nothing is idle */
};
struct release extents_release_some(void);

/* Gives back the address space of every chunk that is wholly free. */
void extents_unmap_all_free(void);

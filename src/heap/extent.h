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
    EXTENT_UNUSABLE, /* the first unit, or addresses that somebody else has mapped */
};

struct extent {
    uintptr_t start, end;
    struct extent *below, *above;
    uint8_t use;
    uint8_t state; /* of a large block, in the modes that keep block states */

    uint32_t annotation; /* the collector's, of a large block */
    size_t asked_bytes;  /* of a large block, by the latest malloc or realloc */
    uint64_t origin;     /* the auditor's, of a large block */

    /* The rest describes a free extent. */
    size_t dirty_bytes;
    uintptr_t dirty_start, dirty_end; /* bound its dirty pages, if it has any */
    struct link by_size, by_age;
};

/* dirty pages in the space = idle_bytes + dirty pages of arenas + large_bytes */
struct extents {
    struct lock lock; /* after a shard's lock, before the metadata's */
    struct extent *lowest, *highest;
    size_t idle_bytes; /* dirty, in free extents */
    size_t arena_bytes, large_bytes;
    size_t large_count, free_count;
};

INTERNAL struct extents extents;

static inline size_t extent_size(const struct extent *extent) {
    return extent->end - extent->start;
}

/* All of these need the lock. Sizes are whole pages. */

/* Returns mapped pages whose PAGE_DIRTY flags say which of them need zeroing, or NULL. */
struct extent *extent_allocate(size_t size, size_t alignment, enum extent_use use);
void extent_free(struct extent *extent);

/* Moves the end of an extent, if the pages are to be had. */
bool extent_resize(struct extent *extent, size_t size);

/* Takes an extent out of use for good. */
void extent_abandon(struct extent *extent);

/* Accounts for pages of a free extent that have become resident. */
void extent_note_idle(struct extent *extent, uintptr_t start, uintptr_t end);

/* Returns up to this many idle bytes to the system, longest idle first. Gives the bytes returned.
 */
size_t extents_release(size_t bytes);

/* Gives back the address space of every chunk that is wholly free. */
void extents_unmap_all_free(void);

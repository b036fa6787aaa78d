/* The large object heap: each block is one extent, and never moves unless realloc asks. */
#pragma once

#include "heap/extent.h"

/* Returns NULL when memory has run out. */
struct extent *large_allocate(size_t size, size_t alignment, bool zeroed);

/* The block that holds this address of the space, or NULL. Needs the extents' lock or a stopped
 * world. */
static inline struct extent *large_find(uintptr_t address) {
    ASSERT_LOCKED(&extents.lock);
    uintptr_t owner = LOAD(*space_owner(address));
    if (!(owner & OWNER_IS_EXTENT)) return NULL;
    struct extent *extent = (struct extent *)(owner - OWNER_IS_EXTENT);
    while (extent->end <= address) extent = extent->above;
    return extent->start <= address && extent->use == EXTENT_LARGE ? extent : NULL;
}

/* Takes the lock itself. The answer lasts only if the caller owns the block. */
struct extent *large_lookup(uintptr_t address);

/* The block that starts exactly here, or NULL. */
struct extent *large_block_at(uintptr_t start);

/* Frees the block that starts exactly here, or else returns false. */
bool large_free(uintptr_t start);
/* The same in two steps. The first needs the lock and makes no system call; the second takes it. */
void large_retire(struct extent *block);
void large_dispose(struct extent *block);

/* mallopt's M_MMAP_THRESHOLD: blocks from this size are reset when they are freed. */
void large_fix_mapping_threshold(size_t bytes);

bool large_resize_in_place(struct extent *block, size_t size, bool zeroed);

/* How much to allocate for a block that has to move to grow to `size`. */
size_t large_size_for_move(const struct extent *block, size_t size);

/* Frees `from`, having given its contents to `to`, which is no smaller. */
void large_move(struct extent *from, struct extent *to, size_t asked_bytes);

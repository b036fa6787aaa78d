/* A mode is one table of slow paths: all that the manual fast paths in preload/ do not cover. What
 * every mode does alike is written once, here, on top of the table. */
#pragma once

#include "audit/snapshot_format.h"
#include "heap/block.h"

/* From usable_size, for a slot that holds no live block. */
#define NOT_LIVE SIZE_MAX

struct mode {
    /* The counterparts of malloc, free and realloc, which take any arguments that those do. Failure
     * gives NULL and ENOMEM; success leaves errno alone. BY_CALLOC asks for zeros. */
    void *(*allocate)(size_t size, enum snapshot_allocator call);
    void (*release)(void *pointer);
    void *(*reallocate)(void *pointer, size_t size);

    /* The rest serve the functions below. */
    size_t padding;         /* added to every block */
    bool keeps_exact_sizes; /* so a block's usable size is the size that was asked for */
    /* One attempt. A class of 0 asks for a large block. */
    void *(*take)(size_t size, size_t size_class, size_t alignment, enum snapshot_allocator call);
    size_t (*usable_size)(const struct block *block);
    /* Changes the size of a large block, or of a small one within its slot, or else declines. */
    bool (*resize)(const struct block *block, size_t size);
    /* These two may be NULL. */
    void (*before_moving)(struct extent *large);
    void (*reclaim)(void);
};

INTERNAL const struct mode manual_mode, sampled_mode, collect_mode, audit_mode;

/* `alignment` is a power of two. */
__attribute__((malloc)) void *mode_allocate(const struct mode *mode, size_t size, size_t alignment,
                                            enum snapshot_allocator call);
void *mode_reallocate(const struct mode *mode, void *pointer, size_t size);
size_t mode_usable_size(const struct mode *mode, void *pointer);

/* The usable size that mode_allocate would give, or 0 if it could never succeed. */
size_t mode_usable_size_for(const struct mode *mode, size_t size, size_t alignment);

/* Frees a pointer that is in no arena: a large block, another allocator's, or NULL. */
void mode_release_outside_arenas(void *pointer);

/* After a failure for want of memory: reclaims, and gives back address space. Returns whether it
 * could try. */
bool mode_make_room(const struct mode *mode);

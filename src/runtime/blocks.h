/* Allocating, freeing and resizing in every case that the manual fast paths do not cover. */
#ifndef TENURE_RUNTIME_BLOCKS_H
#define TENURE_RUNTIME_BLOCKS_H

#include "base/bits.h"

/* `alignment` is a power of two. Failure gives NULL and ENOMEM; success leaves errno alone. */
__attribute__((malloc)) void *block_allocate(size_t size, size_t alignment, bool zeroed);

/* The usable size that block_allocate would give, or 0 if it could never succeed. */
size_t block_usable_size_for(size_t size, size_t alignment);

/* These three take any pointer, NULL and other allocators' included. */
void block_free(void *block);
void *block_reallocate(void *block, size_t size);
size_t block_usable_size(void *block);

/* After a failure for want of memory: collects, and gives back address space. Returns whether it
 * could try. */
bool blocks_make_room(void);

#endif

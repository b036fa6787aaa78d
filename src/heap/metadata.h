/* The allocator of the heap's own metadata. That lies apart from all blocks, where an overflow does
 * not reach it and the collector does not look. */
#pragma once

#include "os/lock.h"

#define METADATA_MAX_BYTES (64 * KIB)

/* No lock is taken under either. Only the second is held over a system call. */
INTERNAL struct lock metadata_lock, metadata_growth_lock;

/* Returns whole cache lines with any contents, or NULL. */
void *metadata_allocate(size_t size);
void metadata_free(void *piece, size_t size);

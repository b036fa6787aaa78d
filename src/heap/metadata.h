/* The allocator of the heap's own records. They lie apart from all blocks, where an overflow does
 * not reach them and the collector does not look. */
#ifndef TENURE_HEAP_METADATA_H
#define TENURE_HEAP_METADATA_H

#include "os/lock.h"

#define METADATA_MAX_BYTES (64 * KIB)

/* The last lock in the heap's order. */
INTERNAL struct lock metadata_lock;

/* Returns whole cache lines with any contents, or NULL. */
void *metadata_allocate(size_t size);
void metadata_free(void *record, size_t size);

#endif

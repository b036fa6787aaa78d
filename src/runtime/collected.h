/* What collect mode adds to a block's life: a state byte, zeroing, and polls of the collector. */
#ifndef TENURE_RUNTIME_COLLECTED_H
#define TENURE_RUNTIME_COLLECTED_H

#include "heap/extent.h"

/* A block is one byte longer than asked, so that a pointer past its end still points into it. */
enum { PADDING = 1 };

/* The counterparts of malloc and free, which call them when their own fast paths do not apply.
 * They pass all that is not a small collected block on to blocks.h or audited.h. */
__attribute__((malloc)) void *collected_malloc(size_t size);
void collected_free(void *block);

/* Counts an allocation that is about to be made, and collects if one is due. */
void collected_charge(size_t bytes);

/* These return a zeroed block, or NULL if memory has run out. */
void *collected_take_small(size_t size_class);
void *collected_take_large(size_t size, size_t alignment);

/* Frees the small block that starts here, or else returns false. */
bool collected_free_small(void *block);

/* Call before a live block of this state gives up these bytes. */
void collected_note_freed(uint8_t state, uintptr_t start, uintptr_t end);

/* Call before a large block is freed or moved. */
void collected_note_large_freed(struct extent *block);

#endif

/* What audit mode adds to a block's life: a record of its size, site and birth. As in collect mode
 * it also has a state and a byte of padding, and starts out zeroed. */
#ifndef TENURE_RUNTIME_AUDITED_H
#define TENURE_RUNTIME_AUDITED_H

#include "base/bits.h"

/* Call before the first block. */
bool audited_prepare(void);

/* While this is on, what the thread allocates is Tenure's own and is left out of reports. */
void audited_set_own(bool is_own);

/* The counterparts of malloc and free. */
__attribute__((malloc)) void *audited_malloc(size_t size);
void audited_free(void *block);

/* For block_allocate. A class of 0 asks for a large block. Returns NULL if memory has run out. */
void *audited_take(size_t size, size_t size_class, size_t alignment, bool zeroed);

/* These two take a live block. Its usable size is the size that was asked for. */
void *audited_reallocate(void *block, size_t size);
size_t audited_size(void *block);

#endif

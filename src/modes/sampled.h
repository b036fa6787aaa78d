/* The common case of manual mode with sample=BYTES, for preload/ to inline where its own fast path
 * has declined. */
#pragma once

#include "modes/manual.h"

/* The bytes that the thread may allocate before one is chosen. */
INTERNAL THREAD_LOCAL ptrdiff_t sampled_count;

/* 0 in other modes. A bigger block may be always chosen, or have pages that calloc need not touch.
 */
INTERNAL size_t sampled_size_limit;

/* Call once the heap is ready. */
void sampled_mode_prepare(void);

ALWAYS_INLINE bool sampled_is_quick(size_t size) {
    return size < __atomic_load_n(&sampled_size_limit, __ATOMIC_ACQUIRE);
}

/* Returns NULL if the mode's table must decide. */
ALWAYS_INLINE void *sampled_pop(size_t size) {
    if (!sampled_is_quick(size)) return NULL;
    void *block =
        LIKELY((sampled_count += ~(ptrdiff_t)size) >= 0) ? manual_pop(size_class_of(size)) : NULL;
    if (LIKELY(block)) return block;
    COMPILER_BARRIER(); /* so that the count is not kept in a register for this */
    sampled_count -= ~(ptrdiff_t)size;
    return NULL;
}

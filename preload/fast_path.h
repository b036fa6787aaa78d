/* What every allocating function inlines. In manual mode a small block never leaves this file and
 * modes/manual.h: the two limits that are tested anyway are 0 in the other modes, and before
 * start-up. */
#pragma once

#include "modes/sampled.h"
#include "runtime/runtime.h"

#define FAST_PATH EXPORT __attribute__((aligned(CACHE_LINE_BYTES)))

ALWAYS_INLINE bool is_fast_size(size_t size) {
    return LIKELY(size < __atomic_load_n(&space.fast_size_limit, __ATOMIC_ACQUIRE));
}

ALWAYS_INLINE void *allocate(size_t size, enum snapshot_allocator call) {
    void *block = is_fast_size(size) ? manual_pop(size_class_of(size)) : sampled_pop(size);
    return LIKELY(block) ? block : runtime_mode_or_starting()->allocate(size, call);
}

ALWAYS_INLINE void release(void *block) {
    size_t size_class = safety_class_of(block);
    if (LIKELY(size_class) && LIKELY(manual_push(size_class, block, true))) return;
    if (block) runtime_mode_or_starting()->release(block);
}

/* Rounded up to a multiple of its alignment, a size falls in a class that is one too. */
ALWAYS_INLINE void *pop_aligned(size_t alignment, size_t size) {
    size_t rounded = ((size - 1) | (alignment - 1)) + 1;
    bool is_fast = rounded && is_fast_size(rounded) && alignment < UNIT_BYTES;
    return is_fast ? manual_pop(size_class_of(rounded)) : NULL;
}

ALWAYS_INLINE void *allocate_aligned(size_t alignment, size_t size, enum snapshot_allocator call) {
    void *block = pop_aligned(alignment, size);
    return LIKELY(block) ? block : mode_allocate(runtime_mode(), size, alignment, call);
}

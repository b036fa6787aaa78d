/* What every allocating function inlines. In manual mode a small block never leaves this file and
 * heap/cache.h: the two limits that are tested anyway are 0 in the other modes, and before
 * start-up. */
#pragma once

#include "heap/cache.h"
#include "runtime/runtime.h"

#define FAST_PATH EXPORT __attribute__((aligned(CACHE_LINE_BYTES)))

ALWAYS_INLINE bool is_fast_size(size_t size) {
    return LIKELY(size < __atomic_load_n(&space.fast_size_limit, __ATOMIC_ACQUIRE));
}

/* 0, whose bin is always full, for anything but a small block in manual mode. */
ALWAYS_INLINE size_t fast_class_of(const void *block) {
    size_t offset = (uintptr_t)block - space.base;
    return LIKELY(offset < LOAD(space.fast_span)) ? space.classes[offset / UNIT_BYTES] : 0;
}

ALWAYS_INLINE void *allocate(size_t size, enum snapshot_allocator call) {
    void *block = is_fast_size(size) ? cache_pop(size_class_of(size)) : NULL;
    return LIKELY(block) ? block : runtime_mode_or_starting()->allocate(size, call);
}

ALWAYS_INLINE void release(void *block) {
    size_t offset = (uintptr_t)block - space.base;
    if (LIKELY(offset < LOAD(space.fast_span)) &&
        LIKELY(cache_push(space.classes[offset / UNIT_BYTES], block)))
        return;
    if (block) runtime_mode_or_starting()->release(block);
}

/* Rounded up to a multiple of its alignment, a size falls in a class that is one too. */
ALWAYS_INLINE void *allocate_aligned(size_t alignment, size_t size, enum snapshot_allocator call) {
    size_t rounded = ((size - 1) | (alignment - 1)) + 1;
    bool is_fast = rounded && is_fast_size(rounded) && alignment <= UNIT_BYTES;
    void *block = is_fast ? cache_pop(size_class_of(rounded)) : NULL;
    return LIKELY(block) ? block : mode_allocate(runtime_mode(), size, alignment, call);
}

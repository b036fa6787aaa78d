/* The malloc family. In manual mode a small block never leaves this file and heap/cache.h: the two
 * limits that the fast paths test anyway are 0 in the other modes, and before start-up. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "heap/cache.h"
#include "runtime/blocks.h"
#include "runtime/collected.h"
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

ALWAYS_INLINE void *allocate(size_t size) {
    if (!is_fast_size(size)) return collected_malloc(size);
    void *block = cache_pop(size_class_of(size));
    return LIKELY(block) ? block : block_allocate(size, MIN_ALIGNMENT, false);
}

ALWAYS_INLINE void release(void *block) {
    size_t offset = (uintptr_t)block - space.base;
    if (UNLIKELY(offset >= LOAD(space.fast_span))) {
        if (block) collected_free(block);
    } else if (UNLIKELY(!cache_push(space.classes[offset / UNIT_BYTES], block))) {
        block_free(block);
    }
}

FAST_PATH void *malloc(size_t size) { return allocate(size); }

FAST_PATH void free(void *block) { release(block); }

FAST_PATH void *calloc(size_t count, size_t each) {
    size_t size;
    if (__builtin_mul_overflow(count, each, &size)) size = SIZE_MAX;
    if (!is_fast_size(size))
        return runtime_collects() ? collected_malloc(size)
                                  : block_allocate(size, MIN_ALIGNMENT, true);
    void *block = cache_pop(size_class_of(size));
    return LIKELY(block) ? memset(block, 0, size) : block_allocate(size, MIN_ALIGNMENT, true);
}

NEVER_INLINE static void *move_small(void *block, size_t size, size_t size_class) {
    size_t wanted = size_with_headroom(class_slot_bytes[size_class], size);
    void *moved = cache_pop(size_class_of(is_fast_size(wanted) ? wanted : size));
    if (UNLIKELY(!moved)) return block_reallocate(block, size);
    memcpy(moved, block, min_size(size, class_slot_bytes[size_class]));
    if (UNLIKELY(!cache_push(size_class, block))) block_free(block);
    return moved;
}

ALWAYS_INLINE void *reallocate(void *block, size_t size) {
    if (!block) return allocate(size);
    size_t size_class = fast_class_of(block), slot_bytes = class_slot_bytes[size_class];
    if (UNLIKELY(!size_class || !size || !is_fast_size(size) ||
                 cache_holds_last(size_class, block)))
        return block_reallocate(block, size);
    if (size <= slot_bytes && !slot_is_wasteful(slot_bytes, size)) return block;
    return move_small(block, size, size_class);
}

FAST_PATH void *realloc(void *block, size_t size) { return reallocate(block, size); }

EXPORT void *reallocarray(void *block, size_t count, size_t each) {
    size_t size;
    return reallocate(block, __builtin_mul_overflow(count, each, &size) ? SIZE_MAX : size);
}

EXPORT size_t malloc_usable_size(void *block) {
    size_t size_class = fast_class_of(block);
    return LIKELY(size_class) ? class_slot_bytes[size_class] : block_usable_size(block);
}

/* New in C23, and so not in every <stdlib.h>. */
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

EXPORT void free_sized(void *block, size_t size) {
    (void)size;
    release(block);
}

EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size) {
    (void)alignment, (void)size;
    release(block);
}

/* Rounded up to a multiple of its alignment, a size falls in a class that is one too. */
ALWAYS_INLINE void *allocate_aligned(size_t alignment, size_t size) {
    size_t rounded = ((size - 1) | (alignment - 1)) + 1;
    bool is_fast = rounded && is_fast_size(rounded) && alignment <= UNIT_BYTES;
    void *block = is_fast ? cache_pop(size_class_of(rounded)) : NULL;
    return LIKELY(block) ? block : block_allocate(size, alignment, false);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
    if (!is_power_of_two(alignment) || alignment < sizeof(void *)) return EINVAL;
    void *block = allocate_aligned(alignment, size);
    if (!block) return ENOMEM;
    *result = block;
    return 0;
}

/* As in glibc, an alignment that is no power of two is rounded up to one. */
static void *allocate_loosely_aligned(size_t alignment, size_t size) {
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    return allocate_aligned((size_t)2 << highest_bit(max_size(alignment, 2) - 1), size);
}

EXPORT void *memalign(size_t alignment, size_t size) {
    return allocate_loosely_aligned(alignment, size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    return allocate_loosely_aligned(alignment, size);
}

EXPORT void *valloc(size_t size) { return block_allocate(size, PAGE_BYTES, false); }

EXPORT void *pvalloc(size_t size) {
    size_t rounded = size > PTRDIFF_MAX ? size : align_up(max_size(size, 1), PAGE_BYTES);
    return block_allocate(rounded, PAGE_BYTES, false);
}

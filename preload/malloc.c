/* The malloc family. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "fast_path.h"
#include "runtime/own_malloc.h"

FAST_PATH void *malloc(size_t size) { return allocate(size, BY_MALLOC_ITSELF); }

FAST_PATH void free(void *block) { release(block); }

FAST_PATH void *calloc(size_t count, size_t each) {
    size_t size;
    if (__builtin_mul_overflow(count, each, &size)) size = SIZE_MAX;
    /* A bigger block may have pages that need not be touched. */
    void *block = is_fast_size(size) && size <= 4 * PAGE_BYTES ? manual_pop(size_class_of(size))
                                                               : sampled_pop(size);
    return LIKELY(block) ? memset(block, 0, size)
                         : runtime_mode_or_starting()->allocate(size, BY_CALLOC);
}

NEVER_INLINE static void *move_small(void *block, size_t size, size_t size_class) {
    size_t wanted = size_with_headroom(class_slot_bytes[size_class], size);
    void *moved = is_fast_size(wanted) ? manual_pop(size_class_of(wanted))
                  : is_fast_size(size) ? manual_pop(size_class_of(size))
                                       : sampled_pop(wanted);
    if (UNLIKELY(!moved)) return runtime_mode()->reallocate(block, size);
    memcpy(moved, block, min_size(size, class_slot_bytes[size_class]));
    manual_push(size_class, block, false);
    return moved;
}

ALWAYS_INLINE void *reallocate(void *block, size_t size) {
    if (!block) return allocate(size, BY_REALLOC);
    size_t size_class = safety_class_of(block), slot_bytes = class_slot_bytes[size_class];
    if (UNLIKELY(!size_class || !size || !(is_fast_size(size) || sampled_is_quick(size)) ||
                 safety_suspects(block)))
        return runtime_mode()->reallocate(block, size);
    if (size <= slot_bytes && !slot_is_wasteful(slot_bytes, size)) return block;
    return move_small(block, size, size_class);
}

FAST_PATH void *realloc(void *block, size_t size) { return reallocate(block, size); }

/* As in glibc, this and the sized frees go through the program's realloc and free, if it has any.
 */
EXPORT void *reallocarray(void *block, size_t count, size_t each) {
    size_t size;
    if (!__builtin_mul_overflow(count, each, &size))
        return (AHEAD(realloc) ?: realloc)(block, size);
    errno = ENOMEM;
    return NULL;
}

EXPORT size_t malloc_usable_size(void *block) {
    size_t size_class = safety_class_of(block);
    return LIKELY(size_class) ? class_slot_bytes[size_class]
                              : mode_usable_size(runtime_mode(), block);
}

/* New in C23, and so not in every <stdlib.h>. */
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

EXPORT void free_sized(void *block, UNUSED size_t size) { (AHEAD(free) ?: free)(block); }

EXPORT void free_aligned_sized(void *block, UNUSED size_t alignment, size_t size) {
    free_sized(block, size);
}

ALWAYS_INLINE bool is_posix_alignment(size_t alignment) {
    return alignment >= sizeof(void *) && is_power_of_two(alignment);
}

NEVER_INLINE static int posix_memalign_slowly(void **result, size_t alignment, size_t size) {
    PASS_ON_IF_STANDING_BY(posix_memalign, result, alignment, size);
    if (!is_posix_alignment(alignment)) return EINVAL;
    void *block = mode_allocate(runtime_mode(), size, alignment, BY_MEMALIGN);
    if (!block) return ENOMEM;
    *result = block;
    return 0;
}

FAST_PATH int posix_memalign(void **result, size_t alignment, size_t size) {
    void *block = LIKELY(is_posix_alignment(alignment)) ? pop_aligned(alignment, size) : NULL;
    if (UNLIKELY(!block)) return posix_memalign_slowly(result, alignment, size);
    *result = block;
    return 0;
}

/* As in glibc, an alignment that is no power of two is rounded up to one. */
static void *allocate_roughly_aligned(size_t alignment, size_t size) {
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    return allocate_aligned((size_t)2 << highest_bit(max_size(alignment, 2) - 1), size,
                            BY_MEMALIGN);
}

#define DEFINE_ALIGNED(name)                                                                    \
    NEVER_INLINE static void *name##_slowly(size_t alignment, size_t size) {                    \
        PASS_ON_IF_STANDING_BY(name, alignment, size);                                          \
        return allocate_roughly_aligned(alignment, size);                                       \
    }                                                                                           \
    FAST_PATH void *name(size_t alignment, size_t size) {                                       \
        void *block = LIKELY(is_power_of_two(alignment)) ? pop_aligned(alignment, size) : NULL; \
        return LIKELY(block) ? block : name##_slowly(alignment, size);                          \
    }

DEFINE_ALIGNED(memalign)
DEFINE_ALIGNED(aligned_alloc)

EXPORT void *valloc(size_t size) {
    PASS_ON_IF_STANDING_BY(valloc, size);
    return mode_allocate(runtime_mode(), size, PAGE_BYTES, BY_MEMALIGN);
}

EXPORT void *pvalloc(size_t size) {
    PASS_ON_IF_STANDING_BY(pvalloc, size);
    size_t rounded = size > PTRDIFF_MAX ? size : align_up(max_size(size, 1), PAGE_BYTES);
    return mode_allocate(runtime_mode(), rounded, PAGE_BYTES, BY_MEMALIGN);
}

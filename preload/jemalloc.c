/* jemalloc's own allocation calls. A program that is linked against it mixes these freely with
 * malloc and free, so they must come from the same heap. Its arena and cache flags mean nothing
 * here. */
#include <malloc.h>
#include <string.h>

#include "heap/size_class.h"
#include "runtime/own_malloc.h"

enum { LOG_ALIGNMENT_BITS = 0x3f, ZEROED = 0x40 };

void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
size_t xallocx(void *block, size_t size, size_t extra, int flags);
size_t sallocx(const void *block, int flags);
void dallocx(void *block, int flags);
void sdallocx(void *block, size_t size, int flags);
size_t nallocx(size_t size, int flags);

/* A program with its own malloc and no jemalloc may still look for these calls, and find them. */
#define SERVING(name) (stands_by() ? WITHOUT_TENURE(name) : (name))

static size_t alignment_of(int flags) {
    return max_size((size_t)1 << (flags & LOG_ALIGNMENT_BITS), MIN_ALIGNMENT);
}

EXPORT size_t nallocx(size_t size, int flags) {
    PASS_ON_IF_STANDING_BY(nallocx, size, flags);
    return mode_usable_size_for(runtime_mode(), size, alignment_of(flags));
}

EXPORT void *mallocx(size_t size, int flags) {
    PASS_ON_IF_STANDING_BY(mallocx, size, flags);
    if (!flags) return SERVING(malloc)(size);
    void *block = mode_allocate(runtime_mode(), size, alignment_of(flags),
                                flags & ZEROED ? BY_CALLOC : BY_MEMALIGN);
    if (block && flags & ZEROED) memset((char *)block + size, 0, sallocx(block, 0) - size);
    return block;
}

EXPORT void *rallocx(void *block, size_t size, int flags) {
    PASS_ON_IF_STANDING_BY(rallocx, block, size, flags);
    size_t old_size = sallocx(block, 0);
    if (alignment_of(flags) == MIN_ALIGNMENT) {
        char *resized = SERVING(realloc)(block, max_size(size, 1));
        size_t new_size = resized && flags & ZEROED ? sallocx(resized, 0) : 0;
        /* Hidden from a fortified memset, which would allow only the bytes that were asked for. */
        char *volatile usable = resized;
        if (new_size > old_size) memset(usable + old_size, 0, new_size - old_size);
        return resized;
    }
    void *moved = mallocx(size, flags);
    if (!moved) return NULL;
    memcpy(moved, block, min_size(old_size, size));
    dallocx(block, 0);
    return moved;
}

/* Never resizes, which the caller learns from the size that it gets back. */
EXPORT size_t xallocx(void *block, size_t size, size_t extra, int flags) {
    PASS_ON_IF_STANDING_BY(xallocx, block, size, extra, flags);
    return sallocx(block, 0);
}

EXPORT size_t sallocx(const void *block, int flags) {
    PASS_ON_IF_STANDING_BY(sallocx, block, flags);
    return SERVING(malloc_usable_size)((void *)block);
}

EXPORT void dallocx(void *block, int flags) {
    PASS_ON_IF_STANDING_BY(dallocx, block, flags);
    SERVING(free)(block);
}

EXPORT void sdallocx(void *block, size_t size, int flags) {
    PASS_ON_IF_STANDING_BY(sdallocx, block, size, flags);
    dallocx(block, flags);
}

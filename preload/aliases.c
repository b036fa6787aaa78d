/* glibc's other names for the malloc family. A program that has a malloc of its own often builds it
 * on these, and then they stay glibc's. */
#include <malloc.h>

#include "heap/space.h"
#include "os/next.h"
#include "os/symbols.h"
#include "runtime/runtime.h"

#define ALIAS(name, is_ours, parameters, ...)                           \
    void *__libc_##name parameters;                                     \
    EXPORT void *__libc_##name parameters {                             \
        return ((is_ours) ? (name) : NEXT(__libc_##name))(__VA_ARGS__); \
    }

static bool is_our_block(const void *block) {
    return block ? space_contains((uintptr_t)block) : os_malloc_is_ours();
}

ALIAS(malloc, os_malloc_is_ours(), (size_t size), size)
ALIAS(calloc, os_malloc_is_ours(), (size_t count, size_t each), count, each)
ALIAS(memalign, os_malloc_is_ours(), (size_t alignment, size_t size), alignment, size)
ALIAS(valloc, os_malloc_is_ours(), (size_t size), size)
ALIAS(pvalloc, os_malloc_is_ours(), (size_t size), size)
ALIAS(realloc, is_our_block(block), (void *block, size_t size), block, size)

void __libc_free(void *block);
EXPORT void __libc_free(void *block) { (is_our_block(block) ? free : NEXT(__libc_free))(block); }

/* Only programs that were linked before glibc 2.26 have it. */
void cfree(void *block);
EXPORT void cfree(void *block) { __libc_free(block); }

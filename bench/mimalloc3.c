/* Serves malloc, new and delete from a build of mimalloc that has only its own names for them, as
 * conda-forge's does. Each call costs one more jump. */
#include <malloc.h>
#include <stdlib.h>

#define FORWARD(type, name, target, parameters, ...) \
    type target parameters;                          \
    type name parameters { return target(__VA_ARGS__); }

void *cxx_new(size_t size) __asm__("_Znwm");
void cxx_delete(void *block) __asm__("_ZdlPv");
void cxx_sized_delete(void *block, size_t size) __asm__("_ZdlPvm");

/* clang-format off */
FORWARD(void *, malloc, mi_malloc, (size_t size), size)
FORWARD(void *, calloc, mi_calloc, (size_t count, size_t size), count, size)
FORWARD(void *, realloc, mi_realloc, (void *block, size_t size), block, size)
FORWARD(void, free, mi_free, (void *block), block)
FORWARD(void *, aligned_alloc, mi_aligned_alloc, (size_t alignment, size_t size), alignment, size)
FORWARD(void *, memalign, mi_memalign, (size_t alignment, size_t size), alignment, size)
FORWARD(int, posix_memalign, mi_posix_memalign, (void **block, size_t alignment, size_t size),
        block, alignment, size)
FORWARD(void *, valloc, mi_valloc, (size_t size), size)
FORWARD(void *, pvalloc, mi_pvalloc, (size_t size), size)
FORWARD(size_t, malloc_usable_size, mi_usable_size, (void *block), block)
FORWARD(void *, cxx_new, mi_new, (size_t size), size)
FORWARD(void, cxx_sized_delete, mi_free_size, (void *block, size_t size), block, size)
/* clang-format on */

void cxx_delete(void *block) { mi_free(block); }

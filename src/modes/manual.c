/* Manual mode: a plain allocator. */
#include <string.h>

#include "heap/cache.h"
#include "modes/mode.h"

static void *take(size_t size, size_t size_class, size_t alignment, enum snapshot_allocator call) {
    if (!size_class) {
        struct extent *large = large_allocate(size, alignment, call == BY_CALLOC);
        return large ? (void *)large->start : NULL;
    }
    void *block = cache_pop(size_class);
    if (!block) block = cache_refill_and_pop(size_class);
    return block && call == BY_CALLOC ? memset(block, 0, size) : block;
}

static void *allocate(size_t size, enum snapshot_allocator call) {
    return mode_allocate(&manual_mode, size, MIN_ALIGNMENT, call);
}

static void release(void *pointer) {
    size_t size_class = space_class_or_0((uintptr_t)pointer);
    if (size_class)
        cache_free(size_class, pointer);
    else
        mode_release_outside_arenas(pointer);
}

static void *reallocate(void *pointer, size_t size) {
    return mode_reallocate(&manual_mode, pointer, size);
}

/* Only the latest free of a small block can be noticed. */
static size_t usable_size(struct block block) {
    return block.arena && cache_holds_last(block.arena->size_class, (void *)block.start)
               ? NOT_LIVE
               : block.bytes;
}

static bool resize(struct block block, size_t size) {
    return block.arena || large_resize_in_place(block.large, size, false);
}

const struct mode manual_mode = {
    allocate, release, reallocate, .take = take, .usable_size = usable_size, .resize = resize};

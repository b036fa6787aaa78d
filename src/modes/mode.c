#include "modes/mode.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

#include "heap/heap.h"
#include "modes/misuse.h"
#include "os/area.h"
#include "os/next.h"

bool mode_make_room(const struct mode *mode) {
    if (os_thread.critical_depth) return false;
    if (mode->reclaim) mode->reclaim();
    heap_make_room();
    return true;
}

void *mode_allocate(const struct mode *mode, size_t size, size_t alignment,
                    enum snapshot_allocator call) {
    void *block = NULL;
    if (size < OS_HEAP_ROOM && alignment < OS_HEAP_ROOM) {
        size_t size_class = heap_class_for(size, size + mode->padding, alignment);
        block = mode->take(size, size_class, alignment, call);
        if (LIKELY(block)) return block;
        /* Reclaiming is dear, so the cheaper remedy comes first. */
        if (mode_make_room(&manual_mode)) block = mode->take(size, size_class, alignment, call);
        if (!block && mode->reclaim && mode_make_room(mode))
            block = mode->take(size, size_class, alignment, call);
    }
    if (!block) errno = ENOMEM;
    return block;
}

void mode_release_outside_arenas(void *pointer) {
    if (!space_contains((uintptr_t)pointer)) {
        if (pointer) NEXT(free)(pointer);
    } else if (!large_free((uintptr_t)pointer)) {
        misuse_report("free", pointer);
    }
}

size_t mode_usable_size(const struct mode *mode, void *pointer) {
    if (!space_contains((uintptr_t)pointer)) return pointer ? NEXT(malloc_usable_size)(pointer) : 0;
    struct block block = block_starting_at((uintptr_t)pointer);
    size_t usable = block.start ? mode->usable_size(&block) : NOT_LIVE;
    return usable == NOT_LIVE ? 0 : usable;
}

size_t mode_usable_size_for(const struct mode *mode, size_t size, size_t alignment) {
    if (size >= OS_HEAP_ROOM || alignment >= OS_HEAP_ROOM) return 0;
    if (mode->keeps_exact_sizes) return size;
    size_t padded = size + mode->padding, size_class = heap_class_for(size, padded, alignment);
    return (size_class ? class_slot_bytes[size_class] : align_up(max_size(padded, 1), PAGE_BYTES)) -
           mode->padding;
}

static bool resize_in_place(const struct mode *mode, const struct block *block, size_t size) {
    bool could_stay = size >= heap_large_threshold
                          ? block->large && size < OS_HEAP_ROOM
                          : block->arena && size + mode->padding <= block->bytes &&
                                !slot_is_wasteful(block->bytes, size);
    return could_stay && mode->resize(block, size);
}

/* Headroom never turns a small request into a large one. */
static size_t size_for_move(const struct mode *mode, const struct block *block, size_t usable,
                            size_t size) {
    if (mode->keeps_exact_sizes) return size;
    size_t wanted =
        block->large ? large_size_for_move(block->large, size) : size_with_headroom(usable, size);
    return (wanted < heap_large_threshold) == (size < heap_large_threshold) ? wanted : size;
}

static void *move(const struct mode *mode, const struct block *block, size_t usable, size_t size) {
    void *moved = mode->allocate(size_for_move(mode, block, usable, size), BY_REALLOC);
    if (!moved) return NULL;
    if (block->large && size >= heap_large_threshold && size + mode->padding > block->bytes) {
        os_critical_enter();
        if (mode->before_moving) mode->before_moving(block->large);
        large_move(block->large, large_block_at((uintptr_t)moved), size + mode->padding);
        os_critical_leave();
    } else {
        memcpy(moved, (void *)block->start, min_size(usable, size));
        mode->release((void *)block->start);
    }
    return moved;
}

NEVER_INLINE static void *copy_reclaimed(const struct mode *mode, void *pointer, size_t size) {
    size_t readable = misuse_report("realloc", pointer);
    void *copy = size ? mode->allocate(size, BY_REALLOC) : NULL;
    return copy ? memcpy(copy, pointer, min_size(readable, size)) : NULL;
}

void *mode_reallocate(const struct mode *mode, void *pointer, size_t size) {
    if (!pointer) return mode->allocate(size, BY_REALLOC);
    if (!space_contains((uintptr_t)pointer)) return NEXT(realloc)(pointer, size);

    struct block block = block_starting_at((uintptr_t)pointer);
    size_t usable = block.start ? mode->usable_size(&block) : NOT_LIVE;
    if (usable == NOT_LIVE) return copy_reclaimed(mode, pointer, size);
    if (!size) {
        mode->release(pointer);
        return NULL;
    }
    if (resize_in_place(mode, &block, size)) return pointer;

    int program_errno = errno;
    void *moved = move(mode, &block, usable, size);
    __asm__ volatile("" : : "r"(pointer) : "memory"); /* keeps the block alive up to here */
    /* Shrinking never fails. And a failed move has freed what it could, which may be enough to
     * grow in place. */
    if (moved || (size > usable && !resize_in_place(mode, &block, size))) return moved;
    errno = program_errno;
    return pointer;
}

/* Manual mode: a plain allocator. */
#include "modes/manual.h"

#include <string.h>

#include "heap/heap.h"
#include "heap/pages.h"
#include "modes/misuse.h"
#include "modes/mode.h"

static void *take(size_t size, size_t size_class, size_t alignment, enum snapshot_allocator call) {
    if (!size_class) {
        struct extent *large = large_allocate(size, alignment, call == BY_CALLOC);
        return large ? (void *)large->start : NULL;
    }
    const struct bin *bin = &thread_cache->bins[size_class];
    if (!*bin->top && bin->cursor == bin->end && !cache_refill(size_class)) {
        void *block = manual_hand_out(cache_bypass(size_class));
        return block && call == BY_CALLOC ? memset(block, 0, size) : block;
    }
    bool is_zero =
        !*thread_cache->bins[size_class].top && thread_cache->histories[size_class].run_was_zero;
    char *block = manual_pop(size_class);
    if (call == BY_CALLOC && !is_zero) pages_zero((uintptr_t)block, (uintptr_t)block + size);
    return block;
}

static void *allocate(size_t size, enum snapshot_allocator call) {
    return mode_allocate(&manual_mode, size, MIN_ALIGNMENT, call);
}

static bool is_on_merged_page(struct block block) {
    return LOAD(space.has_replaceable_pages) &&
           space_count_flag(PAGE_MERGED, block.start, block.start + 1);
}

static void release(void *pointer) {
    struct block block = space_class_or_0((uintptr_t)pointer)
                             ? block_starting_at((uintptr_t)pointer)
                             : (struct block){0};
    if (!block.arena)
        mode_release_outside_arenas(pointer);
    else if (safety_is_free(block))
        misuse_report("free", pointer);
    else if (is_on_merged_page(block)) /* which a key would unmerge */
        cache_bypass_free(block.arena->size_class, pointer);
    else
        manual_push(block.arena->size_class, pointer, false);
}

static void *reallocate(void *pointer, size_t size) {
    bool may_be_large = size >= heap_large_threshold && space_contains((uintptr_t)pointer) &&
                        !space_class_or_0((uintptr_t)pointer);
    struct extent *large = may_be_large ? large_block_at((uintptr_t)pointer) : NULL;
    /* A growing buffer mostly has the room already. */
    if (large && size <= extent_size(large) && large_resize_in_place(large, size, false))
        return pointer;
    return mode_reallocate(&manual_mode, pointer, size);
}

/* A large block may have a few pages more, from its last use. */
static size_t usable_size(const struct block *block) {
    if (block->large) return align_up(max_size(block->large->asked_bytes, 1), PAGE_BYTES);
    return safety_is_free(*block) ? NOT_LIVE : block->bytes;
}

static bool resize(const struct block *block, size_t size) {
    return block->arena || large_resize_in_place(block->large, size, false);
}

const struct mode manual_mode = {
    allocate, release, reallocate, .take = take, .usable_size = usable_size, .resize = resize};

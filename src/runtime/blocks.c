#include "runtime/blocks.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

#include "gc/collector.h"
#include "gc/note.h"
#include "heap/heap.h"
#include "os/area.h"
#include "runtime/audited.h"
#include "runtime/collected.h"
#include "runtime/misuse.h"
#include "runtime/next.h"
#include "runtime/runtime.h"

static size_t padding(void) { return runtime_keeps_states() ? PADDING : 0; }

static void *take(size_t size, size_t alignment, bool zeroed) {
    size_t padded = size + padding(), size_class = heap_class_for(size, padded, alignment);
    if (runtime_audits()) return audited_take(size, size_class, alignment, zeroed);
    if (runtime_collects())
        return size_class ? collected_take_small(size_class)
                          : collected_take_large(padded, alignment);
    if (!size_class) {
        struct extent *block = large_allocate(size, alignment, zeroed);
        return block ? (void *)block->start : NULL;
    }
    void *block = cache_pop(size_class);
    if (!block) block = cache_refill_and_pop(size_class);
    return block && zeroed ? memset(block, 0, size) : block;
}

bool blocks_make_room(void) {
    if (os_thread.critical_depth) return false;
    if (runtime_collects()) collector_collect(OLDEST, "exhaustion", MOVE_IF_SPARSE);
    heap_make_room();
    return true;
}

static void *take_after_failure(size_t size, size_t alignment, bool zeroed) {
    if (os_thread.critical_depth) return NULL;
    heap_make_room();
    void *block = take(size, alignment, zeroed);
    return block || !runtime_collects() || !blocks_make_room() ? block
                                                               : take(size, alignment, zeroed);
}

void *block_allocate(size_t size, size_t alignment, bool zeroed) {
    runtime_ensure_started();
    void *block = NULL;
    if (size < OS_HEAP_ROOM && alignment < OS_HEAP_ROOM) {
        if (runtime_collects()) collected_charge(max_size(size + PADDING, alignment));
        block = take(size, alignment, zeroed);
        if (!block) block = take_after_failure(size, alignment, zeroed);
    }
    if (!block) errno = ENOMEM;
    return block;
}

size_t block_usable_size_for(size_t size, size_t alignment) {
    runtime_ensure_started();
    if (size >= OS_HEAP_ROOM || alignment >= OS_HEAP_ROOM) return 0;
    if (runtime_audits()) return size;
    size_t padded = size + padding(), size_class = heap_class_for(size, padded, alignment);
    return (size_class ? class_slot_bytes[size_class] : align_up(max_size(padded, 1), PAGE_BYTES)) -
           padding();
}

static bool free_large(uintptr_t address) {
    struct extent *block = runtime_collects() ? large_block_at(address) : NULL;
    if (block) collected_note_large_freed(block);
    return large_free(address);
}

void block_free(void *block) {
    uintptr_t address = (uintptr_t)block;
    if (!space_contains(address)) {
        if (block) NEXT(free)(block);
        return;
    }
    size_t size_class = LOAD(*space_class(address));
    if (size_class && !runtime_keeps_states()) {
        if (!cache_push(size_class, block)) cache_flush_and_push(size_class, block);
    } else if (!(size_class ? collected_free_small(block) : free_large(address))) {
        misuse_report("free", block);
    }
}

/* The size of the live block that starts here, padding included, or else 0. In manual mode only
 * the latest free of a small block can be noticed. */
static size_t block_bytes(uintptr_t address, struct extent **large) {
    size_t size_class = LOAD(*space_class(address));
    *large = size_class ? NULL : large_block_at(address);
    if (!size_class) return *large ? extent_size(*large) : 0;
    if (!runtime_keeps_states())
        return cache_holds_last(size_class, (void *)address) ? 0 : class_slot_bytes[size_class];
    os_critical_enter();
    const struct arena *arena = arena_at(address);
    size_t slot = arena_slot_of(arena, address);
    bool is_block =
        arena_slot_start(arena, slot) == address && state_is_live(LOAD(arena->states[slot]));
    os_critical_leave();
    return is_block ? class_slot_bytes[size_class] : 0;
}

/* The size of an object from tenure_new, or 0 for any other block. */
static size_t object_size(const void *block) {
    if (LIKELY(!LOAD(layout_area))) return 0;
    if (LOAD(*space_class((uintptr_t)block)) && !note_of_small_block((uintptr_t)block)) return 0;
    lock_acquire(&objects_lock);
    const struct tenure_layout *layout = noted_layout(note_look_up((uintptr_t)block, false));
    lock_release(&objects_lock);
    return layout ? layout->size : 0;
}

size_t block_usable_size(void *block) {
    struct extent *large;
    if (!space_contains((uintptr_t)block)) return block ? NEXT(malloc_usable_size)(block) : 0;
    if (runtime_audits()) return audited_size(block);
    size_t size = object_size(block);
    return size ? size : excess_over(block_bytes((uintptr_t)block, &large), padding());
}

static bool resize_large(struct extent *block, size_t size) {
    if (!runtime_collects()) return large_resize_in_place(block, size, false);
    collected_charge(excess_over(size, extent_size(block)));
    if (size < extent_size(block))
        collected_note_freed(block->state, block->start + size, block->end);
    os_critical_enter();
    bool resized = large_resize_in_place(block, size + PADDING, true);
    os_critical_leave();
    return resized;
}

static void *move_large(struct extent *block, size_t size) {
    size_t wanted = large_size_for_move(block, size);
    void *moved = block_allocate(wanted, MIN_ALIGNMENT, false);
    if (!moved) return NULL;
    if (runtime_collects()) collected_note_large_freed(block);
    os_critical_enter();
    large_move(block, large_block_at((uintptr_t)moved), size + padding());
    os_critical_leave();
    return moved;
}

static void *copy_to_new(const void *block, size_t readable, size_t size) {
    void *moved = collected_malloc(size);
    return moved ? memcpy(moved, block, min_size(readable, size)) : NULL;
}

static void *reallocate_large(struct extent *block, size_t size) {
    if (size < OS_HEAP_ROOM && resize_large(block, size)) return (void *)block->start;
    if (size < extent_size(block)) return (void *)block->start;
    int program_errno = errno;
    void *moved = move_large(block, size);
    /* The failed attempt has freed what it could, and growing in place needs less than a copy. */
    if (moved || size >= OS_HEAP_ROOM || !resize_large(block, size)) return moved;
    errno = program_errno;
    return (void *)block->start;
}

/* Keeps a block alive up to here, though the compiler might have been done with its address. */
ALWAYS_INLINE void *keeping_alive(const void *block, void *result) {
    __asm__ volatile("" : : "r"(block) : "memory");
    return result;
}

void *block_reallocate(void *block, size_t size) {
    if (!block) return collected_malloc(size);
    if (!space_contains((uintptr_t)block)) return NEXT(realloc)(block, size);
    struct extent *large;
    size_t bytes = block_bytes((uintptr_t)block, &large);
    if (!bytes) {
        size_t readable = misuse_report("realloc", block);
        return size ? copy_to_new(block, readable, size) : NULL;
    }
    if (!size) {
        collected_free(block);
        return NULL;
    }
    if (runtime_audits()) return audited_reallocate(block, size);
    /* An object becomes a plain block, since its layout would no longer describe it. */
    size_t declared = object_size(block);
    if (declared) {
        void *plain = copy_to_new(block, declared, size);
        if (plain) block_free(block);
        return plain;
    }
    if (large && size >= heap_large_threshold)
        return keeping_alive(block, reallocate_large(large, size));

    size_t usable = bytes - padding();
    bool fits = size <= usable;
    if (fits && !large && size < heap_large_threshold && !slot_is_wasteful(bytes, size))
        return block;
    int program_errno = errno;
    size_t wanted = size_with_headroom(usable, size);
    bool stays_alike = (wanted < heap_large_threshold) == (size < heap_large_threshold);
    void *moved = copy_to_new(block, usable, stays_alike ? wanted : size);
    if (moved) block_free(block);
    if (moved || !fits) return moved;
    errno = program_errno;
    return block; /* Shrinking never fails. */
}

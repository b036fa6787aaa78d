/* Collect mode: blocks have states, and allocating them polls the collector. */
#include "gc/gc.h"
#include "heap/heap.h"
#include "modes/misuse.h"
#include "modes/mode.h"
#include "modes/stateful.h"
#include "objects/layout.h"
#include "os/process.h"

/* Bytes that this thread may still allocate before it polls, and how many it was last granted. */
static THREAD_LOCAL ptrdiff_t credit, granted;

/* Counts an allocation that is about to be made, and collects if one is due. */
static void charge(size_t bytes) {
    credit -= (ptrdiff_t)min_size(bytes, PTRDIFF_MAX / 2);
    /* The allocator's own calls into libc can come back here. */
    if (credit >= 0 || os_thread.critical_depth) return;
    credit = granted = (ptrdiff_t)gc_poll((size_t)(granted - credit));
}

static void *take(size_t size, size_t size_class, size_t alignment,
                  UNUSED enum snapshot_allocator call) {
    charge(max_size(size + PADDING, alignment));
    return size_class ? stateful_take_small(size_class)
                      : stateful_take_large(size + PADDING, alignment);
}

/* All that is rare in `allocate`, out of line so that the common case saves no registers. */
NEVER_INLINE static void *finish_allocating(void *block, size_t size, bool is_zero) {
    if (os_thread.deferred_stop) os_take_deferred_stop();
    if (!block) return mode_allocate(&collect_mode, size, MIN_ALIGNMENT, BY_MALLOC);
    return is_zero ? block : stateful_zero(block, class_slot_bytes[size_class_of(size + PADDING)]);
}

static void *allocate(size_t size, enum snapshot_allocator call) {
    (void)call; /* Every block is zeroed. */
    if (UNLIKELY(size >= heap_large_threshold)) return finish_allocating(NULL, size, false);
    size_t size_class = size_class_of(size + PADDING), bytes = class_slot_bytes[size_class];
    ptrdiff_t left = credit - (ptrdiff_t)bytes;
    if (UNLIKELY(left < 0)) return finish_allocating(NULL, size, false);

    bool is_zero = false;
    os_critical_enter();
    void *block = stateful_pop(size_class, &is_zero);
    if (UNLIKELY(os_critical_leave_owing_stop() || !block))
        return finish_allocating(block, size, is_zero);
    credit = left;
    return is_zero ? block : stateful_zero(block, bytes);
}

NEVER_INLINE static void finish_releasing(void *pointer, bool is_free) {
    if (os_thread.deferred_stop) os_take_deferred_stop();
    if (is_free) return;
    if (UNLIKELY(LOAD(generations.has_suspects))) misuse_check_suspect("free", pointer);
    stateful_release(pointer);
}

static void release(void *pointer) {
    uintptr_t address = (uintptr_t)pointer;
    size_t size_class = UNLIKELY(process_options.verify) ? 0 : space_class_or_0(address);
    os_critical_enter();
    bool is_free =
        LIKELY(cache_has_room(size_class)) && LIKELY(!LOAD(arena_at(address)->annotations)) &&
        LIKELY(stateful_mark_free_below(address, STATE_SUSPECT)) && cache_push(size_class, pointer);
    if (UNLIKELY(os_critical_leave_owing_stop() || !is_free)) finish_releasing(pointer, is_free);
}

/* The size of an object from tenure_new, or 0 for any other block. */
static size_t object_size(struct block block) {
    if (LIKELY(!LOAD(layout_area)) || !block_annotation(block)) return 0;
    lock_acquire(&objects_lock);
    const struct tenure_layout *layout = block_layout(block);
    lock_release(&objects_lock);
    return layout ? layout->size : 0;
}

static size_t usable_size(struct block block) {
    os_critical_enter();
    bool is_live = state_is_live(block_state(block));
    os_critical_leave();
    size_t size = is_live ? object_size(block) : NOT_LIVE;
    return size ? size : block.bytes - PADDING;
}

static bool resize(struct block block, size_t size) {
    if (block.arena) return true;
    charge(excess_over(size, block.bytes));
    if (size < block.bytes)
        stateful_note_freed(block.large->state, block.start + size, block.large->end);
    os_critical_enter();
    bool resized = large_resize_in_place(block.large, size + PADDING, true);
    os_critical_leave();
    return resized;
}

/* An object becomes a plain block, since its layout would no longer describe it. */
static void *reallocate(void *pointer, size_t size) {
    if (UNLIKELY(LOAD(generations.has_suspects))) misuse_check_suspect("realloc", pointer);
    size_t declared = UNLIKELY(LOAD(layout_area)) && size
                          ? object_size(block_starting_at((uintptr_t)pointer))
                          : 0;
    if (LIKELY(!declared)) return mode_reallocate(&collect_mode, pointer, size);
    void *plain = allocate(size, BY_REALLOC);
    if (!plain) return NULL;
    memcpy(plain, pointer, min_size(declared, size));
    release(pointer);
    return plain;
}

static void reclaim(void) { gc_collect(OLDEST, FOR_EXHAUSTION); }

const struct mode collect_mode = {allocate,          release,
                                  reallocate,        PADDING,
                                  .take = take,      .usable_size = usable_size,
                                  .resize = resize,  .before_moving = stateful_retire_large,
                                  .reclaim = reclaim};

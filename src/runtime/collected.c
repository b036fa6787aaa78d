#include "runtime/collected.h"

#include <string.h>

#include "gc/collector.h"
#include "heap/heap.h"
#include "runtime/blocks.h"
#include "runtime/runtime.h"

/* Runs of slots up to this size are zeroed in one go. Bigger slots might never be used. */
#define BULK_ZERO_BYTES KIB

/* Bytes that this thread may still allocate before it polls, and how many it was last granted. */
static THREAD_LOCAL ptrdiff_t credit, granted;

void collected_charge(size_t bytes) {
    credit -= (ptrdiff_t)min_size(bytes, PTRDIFF_MAX / 2);
    /* The allocator's own calls into libc can come back here. */
    if (credit >= 0 || os_thread.critical_depth) return;
    size_t spent = (size_t)(granted - credit);
    credit = granted = (ptrdiff_t)collector_poll_interval();
    collector_poll(spent);
}

ALWAYS_INLINE void zero_slot(char *slot, size_t bytes) {
    enum { STEP = 2 * MIN_ALIGNMENT };
    if (bytes > 2 * STEP) {
        memset(slot, 0, bytes);
        return;
    }
    /* Stores that may overlap cover each size up to 64 without a branch. */
    size_t last = bytes - MIN_ALIGNMENT, inner = bytes > STEP ? MIN_ALIGNMENT : 0;
    memset(slot, 0, MIN_ALIGNMENT);
    memset(slot + inner, 0, MIN_ALIGNMENT);
    memset(slot + last - inner, 0, MIN_ALIGNMENT);
    memset(slot + last, 0, MIN_ALIGNMENT);
}

NEVER_INLINE static void *take_after_refill(size_t size_class) {
    size_t bytes = class_slot_bytes[size_class];
    void *block = cache_refill_and_pop(size_class);
    if (block) {
        if (!cache_run_is_zero_before(size_class, block)) memset(block, 0, bytes);
        if (bytes <= BULK_ZERO_BYTES) cache_zero_run(size_class);
        generation_note_small(block);
    }
    os_critical_leave();
    return block;
}

ALWAYS_INLINE void *take_small(size_t size_class) {
    os_critical_enter();
    bool is_zero = cache_next_is_zero(size_class);
    void *block = cache_pop(size_class);
    if (UNLIKELY(!block)) return take_after_refill(size_class);
    generation_note_small(block);
    os_critical_leave();
    if (!is_zero) zero_slot(block, class_slot_bytes[size_class]);
    return block;
}

void *collected_take_small(size_t size_class) { return take_small(size_class); }

void *collected_take_large(size_t size, size_t alignment) {
    os_critical_enter();
    struct extent *extent = large_allocate(size, alignment, true);
    void *block = extent ? (void *)extent->start : NULL;
    if (extent) generation_note_large(extent);
    /* Only an address, and not the extent that could give it again, keeps the block alive. */
    __asm__ volatile("" : "+r"(block));
    os_critical_leave();
    return block;
}

void *collected_malloc(size_t size) {
    if (runtime_collects() && LIKELY(size < heap_large_threshold)) {
        size_t size_class = size_class_of(size + PADDING);
        ptrdiff_t left = credit - class_slot_bytes[size_class];
        if (LIKELY(left >= 0 && !cache_is_empty(size_class))) {
            credit = left;
            return take_small(size_class);
        }
    }
    return block_allocate(size, MIN_ALIGNMENT, false);
}

void collected_note_freed(uint8_t state, uintptr_t start, uintptr_t end) {
    if (runtime_options.verify && state_generation(state))
        space_set_flag(PAGE_OLD_FREED, start, end);
}

ALWAYS_INLINE bool free_small(void *block, size_t size_class) {
    uintptr_t address = (uintptr_t)block;
    os_critical_enter();
    const struct arena *arena = arena_at(address);
    size_t slot = arena_slot_of(arena, address);
    uint8_t *place = &arena->states[slot], state = LOAD(*place);
    bool is_block = arena_slot_start(arena, slot) == address && state_is_live(state);
    if (LIKELY(is_block)) {
        if (UNLIKELY(runtime_options.verify))
            collected_note_freed(state, address, address + arena->slot_bytes);
        STORE(*place, STATE_FREE);
    }
    os_critical_leave();
    if (LIKELY(is_block) && !cache_push(size_class, block)) cache_flush_and_push(size_class, block);
    return is_block;
}

bool collected_free_small(void *block) {
    return free_small(block, LOAD(*space_class((uintptr_t)block)));
}

void collected_free(void *block) {
    if (runtime_collects() && space_contains((uintptr_t)block)) {
        size_t size_class = LOAD(*space_class((uintptr_t)block));
        if (LIKELY(size_class) && LIKELY(free_small(block, size_class))) return;
    }
    block_free(block);
}

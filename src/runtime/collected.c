#include "runtime/collected.h"

#include <string.h>

#include "gc/collector.h"
#include "gc/finalizers.h"
#include "heap/heap.h"
#include "runtime/audited.h"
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

NEVER_INLINE static void *zero_pages(char *slot, size_t bytes) {
    space_zero((uintptr_t)slot, (uintptr_t)slot + bytes);
    return slot;
}

ALWAYS_INLINE void *zero_slot(char *slot, size_t bytes) {
    enum { STEP = 2 * MIN_ALIGNMENT };
    if (bytes > 2 * STEP)
        return bytes > PAGE_BYTES ? zero_pages(slot, bytes) : memset(slot, 0, bytes);
    /* Stores that may overlap cover each size up to 64 without a branch. */
    size_t last = bytes - MIN_ALIGNMENT, inner = bytes > STEP ? MIN_ALIGNMENT : 0;
    memset(slot, 0, MIN_ALIGNMENT);
    memset(slot + inner, 0, MIN_ALIGNMENT);
    memset(slot + last - inner, 0, MIN_ALIGNMENT);
    memset(slot + last, 0, MIN_ALIGNMENT);
    return slot;
}

/* Zeroing a batch of one size is far quicker than zeroing blocks of mixed sizes one by one. */
static void prepare_batch(size_t size_class) {
    const struct bin *bin = &thread_cache->bins[size_class];
    struct bin_tags *tags = &thread_cache->tags[size_class];
    size_t bytes = class_slot_bytes[size_class];
    bool in_bulk = bytes <= BULK_ZERO_BYTES,
         was_zero = thread_cache->histories[size_class].run_was_zero;
    tags->zero_top = in_bulk ? bin->top : NULL;
    for (void **slot = bin->top; in_bulk && *slot; slot--) zero_slot(*slot, bytes);
    if (bin->cursor == bin->end) return;
    if (in_bulk && !was_zero) memset((void *)bin->cursor, 0, bin->end - bin->cursor);
    const struct arena *arena = arena_at(bin->cursor);
    tags->run_is_zero = in_bulk || was_zero;
    tags->run_state = &arena->states[arena_slot_of(arena, bin->cursor)];
    tags->run_summary = arena->summary;
}

/* Takes a block from a bin, in a critical section. Returns NULL if the bin is empty. */
ALWAYS_INLINE void *pop_and_note(size_t size_class, bool *is_zero) {
    struct cache *cache = thread_cache;
    struct bin_tags *tags = &cache->tags[size_class];
    void **top = cache->bins[size_class].top;
    bool from_stack = *top != NULL;
    void *block = cache_pop(size_class);
    if (from_stack) {
        *is_zero = top == tags->zero_top;
        if (*is_zero) tags->zero_top = top - 1;
        generation_note_small(block);
    } else if (LIKELY(block)) {
        *is_zero = tags->run_is_zero;
        generation_note_state(tags->run_state++, tags->run_summary);
    }
    return block;
}

void *collected_take_small(size_t size_class) {
    bool is_zero = false;
    os_critical_enter();
    void *block = pop_and_note(size_class, &is_zero);
    if (!block && cache_refill(size_class)) {
        prepare_batch(size_class);
        block = pop_and_note(size_class, &is_zero);
    } else if (!block && (block = cache_bypass(size_class))) {
        generation_note_small(block);
    }
    os_critical_leave();
    return !block || is_zero ? block : zero_slot(block, class_slot_bytes[size_class]);
}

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

/* All that is rare in collected_malloc, out of line so that the common case saves no registers. */
NEVER_INLINE static void *finish_malloc(void *block, size_t size, bool is_zero) {
    if (os_thread.deferred_stop) os_take_deferred_stop();
    if (!block) return block_allocate(size, MIN_ALIGNMENT, false);
    return is_zero ? block : zero_slot(block, class_slot_bytes[size_class_of(size + PADDING)]);
}

void *collected_malloc(size_t size) {
    if (!runtime_collects() || UNLIKELY(size >= heap_large_threshold))
        return runtime_audits() ? audited_malloc(size) : block_allocate(size, MIN_ALIGNMENT, false);
    size_t size_class = size_class_of(size + PADDING), bytes = class_slot_bytes[size_class];
    ptrdiff_t left = credit - (ptrdiff_t)bytes;
    if (UNLIKELY(left < 0)) return block_allocate(size, MIN_ALIGNMENT, false);
    bool is_zero = false;
    os_critical_enter();
    void *block = pop_and_note(size_class, &is_zero);
    if (UNLIKELY(os_critical_leave_owing_stop() || !block))
        return finish_malloc(block, size, is_zero);
    credit = left;
    return is_zero ? block : zero_slot(block, bytes);
}

void collected_note_freed(uint8_t state, uintptr_t start, uintptr_t end) {
    if (runtime_options.verify && state_generation(state))
        space_set_flag(PAGE_OLD_FREED, start, end);
}

void collected_note_large_freed(struct extent *block) {
    os_critical_enter();
    collected_note_freed(block->state, block->start, block->end);
    finalizers_note_freed(&block->note);
    os_critical_leave();
}

/* Marks the small block that starts here as free, in a critical section. Returns the state that it
 * had, or STATE_FREE if there is no such block. */
ALWAYS_INLINE uint8_t note_free(uintptr_t address) {
    const struct arena *arena = arena_at(address);
    size_t slot = arena_slot_of(arena, address);
    uint8_t *place = &arena->states[slot], state = LOAD(*place);
    if (UNLIKELY(arena_slot_start(arena, slot) != address || !state_is_live(state)))
        return STATE_FREE;
    STORE(*place, STATE_FREE);
    return state;
}

bool collected_free_small(void *block) {
    uintptr_t address = (uintptr_t)block;
    size_t size_class = LOAD(*space_class(address));
    os_critical_enter();
    uint8_t state = note_free(address);
    if (state) collected_note_freed(state, address, address + class_slot_bytes[size_class]);
    const struct arena *arena = arena_at(address);
    uint32_t *notes = __atomic_load_n(&arena->notes, __ATOMIC_ACQUIRE);
    if (state && notes) finalizers_note_freed(&notes[arena_slot_of(arena, address)]);
    os_critical_leave();
    if (state && !cache_push(size_class, block)) cache_flush_and_push(size_class, block);
    return state != STATE_FREE;
}

NEVER_INLINE static void finish_free(void *block, bool is_free) {
    if (os_thread.deferred_stop) os_take_deferred_stop();
    if (!is_free) block_free(block);
}

void collected_free(void *block) {
    uintptr_t address = (uintptr_t)block;
    if (!runtime_collects() || UNLIKELY(runtime_options.verify || !space_contains(address))) {
        (runtime_audits() ? audited_free : block_free)(block);
        return;
    }
    size_t size_class = LOAD(*space_class(address));
    os_critical_enter();
    bool is_free = LIKELY(cache_has_room(size_class)) && LIKELY(!LOAD(arena_at(address)->notes)) &&
                   LIKELY(note_free(address)) && cache_push(size_class, block);
    if (UNLIKELY(os_critical_leave_owing_stop() || !is_free)) finish_free(block, is_free);
}

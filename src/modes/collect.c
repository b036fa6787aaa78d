/* Collect mode: blocks have states, and allocating them polls the collector. */
#include "gc/gc.h"
#include "heap/heap.h"
#include "modes/misuse.h"
#include "modes/mode.h"
#include "modes/stateful.h"
#include "objects/layout.h"
#include "os/process.h"
#include "profile/samples.h"

/* A thread counts down the bytes until it next polls, and those until its next sample. The common
 * case takes from `credit` alone, which is the part that the two counts have in common. */
static THREAD_LOCAL ptrdiff_t credit, poll_beyond_credit, sample_beyond_credit;
static THREAD_LOCAL ptrdiff_t granted; /* by the latest poll */

static ptrdiff_t until_poll(void) { return credit + poll_beyond_credit; }
static ptrdiff_t until_sample(void) { return credit + sample_beyond_credit; }

static void set_counts(ptrdiff_t poll, ptrdiff_t sample) {
    ptrdiff_t period = (ptrdiff_t)process_options.sample;
    credit = period && sample < poll ? sample : poll;
    if (period && credit >= period) credit = period - 1; /* Such a block is always chosen. */
    poll_beyond_credit = poll - credit;
    sample_beyond_credit = sample - credit;
}

/* Counts an allocation that is about to be made, and collects if one is due. */
static void charge(size_t bytes) {
    ptrdiff_t left = until_poll() - (ptrdiff_t)min_size(bytes, PTRDIFF_MAX / 2);
    set_counts(left, until_sample());
    /* The allocator's own calls into libc can come back here. */
    if (left >= 0 || os_thread.critical_depth) return;
    granted = (ptrdiff_t)gc_poll((size_t)(granted - left));
    set_counts(granted, until_sample());
}

static struct sample *choose(size_t bytes, size_t size, enum snapshot_allocator call) {
    if (!process_options.sample) return NULL;
    ptrdiff_t count = until_sample();
    struct sample *sample = samples_choose(&count, bytes, size, call);
    set_counts(until_poll(), count);
    return sample;
}

static void *take(size_t size, size_t size_class, size_t alignment, enum snapshot_allocator call) {
    charge(max_size(size + PADDING, alignment));
    struct sample *sample =
        choose(size_class ? class_slot_bytes[size_class] : size + PADDING, size, call);
    void *block = size_class ? stateful_take_small(size_class)
                             : stateful_take_large(size + PADDING, alignment);
    if (sample) samples_attach(sample, block, until_sample());
    return block;
}

/* All that is rare in `allocate`, out of line so that the common case saves no registers. */
NEVER_INLINE static void *finish_allocating(size_t size, enum snapshot_allocator call, void *block,
                                            bool is_zero) {
    if (os_thread.deferred_stop) os_take_deferred_stop();
    if (!block) return mode_allocate(&collect_mode, size, MIN_ALIGNMENT, call);
    return is_zero ? block : stateful_zero(block, class_slot_bytes[size_class_of(size + PADDING)]);
}

static void *allocate(size_t size, enum snapshot_allocator call) {
    if (UNLIKELY(size >= heap_large_threshold)) return finish_allocating(size, call, NULL, false);
    size_t size_class = size_class_of(size + PADDING), bytes = class_slot_bytes[size_class];
    ptrdiff_t left = credit - (ptrdiff_t)bytes;
    if (UNLIKELY(left < 0)) return finish_allocating(size, call, NULL, false);

    bool is_zero = false;
    os_critical_enter();
    void *block = stateful_pop(size_class, &is_zero);
    if (UNLIKELY(os_critical_leave_owing_stop() || !block))
        return finish_allocating(size, call, block, is_zero);
    credit = left;
    return is_zero ? block : stateful_zero(block, bytes);
}

NEVER_INLINE static void release_slowly(void *pointer) {
    if (UNLIKELY(LOAD(generations.has_suspects))) misuse_check_suspect("free", pointer);
    samples_note_freed(block_starting_at((uintptr_t)pointer), until_sample());
    stateful_release(pointer);
    generations_note_free();
}

/* No critical section: until its state is free the pointer keeps the block, and a stop that changes
 * the codes in between only sends it the slow way. */
static void release(void *pointer) {
    uintptr_t address = (uintptr_t)pointer;
    struct location at = LIKELY(space_contains(address))
                             ? block_locate(space_chunk(address), address)
                             : (struct location){0};
    if (LIKELY(owner_is_arena(at.owner))) {
        const struct arena *arena = (const struct arena *)at.owner;
        struct bin *bin = &thread_cache->bins[arena->size_class];
        void **top = bin->top;
        uint8_t *state = &arena->states[at.slot];
        if (LIKELY(top < bin->limit && arena_slot_start(arena, at.slot) == address &&
                   !LOAD(arena->annotations) && !arena_may_have_sample(arena, at.slot) &&
                   LOAD(generations.is_plain[LOAD(*state)]))) {
            STORE(*state, STATE_FREE);
            bin_push(bin, top, pointer);
            return;
        }
    }
    release_slowly(pointer);
}

/* The size of an object from tenure_new, or 0 for any other block. */
static size_t object_size(const struct block *block) {
    if (LIKELY(!LOAD(layout_area)) || !block_annotation(*block)) return 0;
    lock_acquire(&objects_lock);
    const struct tenure_layout *layout = block_layout(*block);
    lock_release(&objects_lock);
    return layout ? layout->size : 0;
}

static size_t usable_size(const struct block *block) {
    os_critical_enter();
    bool is_live = state_is_live(block_state(*block));
    os_critical_leave();
    size_t size = is_live ? object_size(block) : NOT_LIVE;
    return size ? size : block->bytes - PADDING;
}

static bool resize(const struct block *block, size_t size) {
    if (block->arena) return true;
    charge(excess_over(size, block->bytes));
    if (size < block->bytes)
        stateful_note_freed(block->large->state, block->start + size, block->large->end);
    os_critical_enter();
    bool resized = large_resize_in_place(block->large, size + PADDING, true);
    os_critical_leave();
    if (resized && process_options.sample) samples_note_resized(block->large, size, until_sample());
    return resized;
}

/* An object becomes a plain block, since its layout would no longer describe it. */
static void *reallocate(void *pointer, size_t size) {
    if (UNLIKELY(LOAD(generations.has_suspects))) misuse_check_suspect("realloc", pointer);
    size_t declared = 0;
    if (UNLIKELY(LOAD(layout_area)) && size) {
        struct block block = block_starting_at((uintptr_t)pointer);
        declared = object_size(&block);
    }
    if (LIKELY(!declared)) return mode_reallocate(&collect_mode, pointer, size);
    void *plain = allocate(size, BY_REALLOC);
    if (!plain) return NULL;
    memcpy(plain, pointer, min_size(declared, size));
    release(pointer);
    return plain;
}

static void before_moving(struct extent *large) {
    samples_note_freed(block_of_large(large), until_sample());
    stateful_retire_large(large);
}

static void reclaim(void) { gc_collect(OLDEST, FOR_EXHAUSTION); }

const struct mode collect_mode = {allocate,          release,
                                  reallocate,        PADDING,
                                  .take = take,      .usable_size = usable_size,
                                  .resize = resize,  .before_moving = before_moving,
                                  .reclaim = reclaim};

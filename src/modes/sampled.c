/* Manual mode with sample=BYTES. malloc comes here for every block, to count its bytes. A chosen
 * one is given whole pages, as a large block, so the fast path of free needs no change to decline
 * it. */
#include <string.h>

#include "heap/heap.h"
#include "modes/manual.h"
#include "modes/mode.h"
#include "os/process.h"
#include "profile/samples.h"

static THREAD_LOCAL ptrdiff_t count;
static size_t
    quick_limit; /* a bigger block may be always chosen, or have pages that calloc need not touch */

void sampled_mode_prepare(void) {
    quick_limit =
        min_size(min_size(process_options.sample - 1, heap_large_threshold), 4 * PAGE_BYTES);
}

static void *take(size_t size, size_t size_class, size_t alignment, enum snapshot_allocator call) {
    struct sample *sample = samples_choose(&count, size + 1, size, call);
    void *block = manual_mode.take(size, sample ? 0 : size_class, alignment, call);
    if (sample) samples_attach(sample, block, count);
    return block;
}

static void *allocate(size_t size, enum snapshot_allocator call) {
    ptrdiff_t left = (ptrdiff_t)((size_t)count - size - 1);
    void *block =
        LIKELY(size < quick_limit) && LIKELY(left >= 0) ? manual_pop(size_class_of(size)) : NULL;
    if (UNLIKELY(!block)) return mode_allocate(&sampled_mode, size, MIN_ALIGNMENT, call);
    count = left;
    return UNLIKELY(call == BY_CALLOC) ? memset(block, 0, size) : block;
}

static void release(void *pointer) {
    if (!space_class_or_0((uintptr_t)pointer))
        samples_note_freed(block_starting_at((uintptr_t)pointer), count);
    manual_mode.release(pointer);
}

static void *reallocate(void *pointer, size_t size) {
    size_t size_class = safety_class_of(pointer), slot_bytes = class_slot_bytes[size_class];
    if (!size_class || !size || size >= quick_limit || safety_suspects(pointer))
        return mode_reallocate(&sampled_mode, pointer, size);
    if (size <= slot_bytes && !slot_is_wasteful(slot_bytes, size)) return pointer;
    size_t wanted = size_with_headroom(slot_bytes, size);
    void *moved = allocate(wanted < quick_limit ? wanted : size, BY_REALLOC);
    if (!moved) return size <= slot_bytes ? pointer : NULL;
    memcpy(moved, pointer, min_size(size, slot_bytes));
    manual_push(size_class, pointer, false);
    return moved;
}

static size_t usable_size(const struct block *block) { return manual_mode.usable_size(block); }

static bool resize(const struct block *block, size_t size) {
    bool is_resized = manual_mode.resize(block, size);
    if (is_resized && block->large) samples_note_resized(block->large, size, count);
    return is_resized;
}

static void before_moving(struct extent *large) {
    samples_note_freed(block_of_large(large), count);
}

const struct mode sampled_mode = {allocate,
                                  release,
                                  reallocate,
                                  .take = take,
                                  .usable_size = usable_size,
                                  .resize = resize,
                                  .before_moving = before_moving};

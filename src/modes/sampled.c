/* Manual mode with sample=BYTES. A chosen block is given whole pages, as a large block, so the fast
 * path of free needs no change to decline it. */
#include "modes/sampled.h"

#include "heap/heap.h"
#include "modes/mode.h"
#include "os/process.h"
#include "profile/samples.h"

THREAD_LOCAL ptrdiff_t sampled_count;
size_t sampled_size_limit;

void sampled_mode_prepare(void) {
    size_t limit = min_size(process_options.sample - 1, heap_large_threshold);
    __atomic_store_n(&sampled_size_limit, min_size(limit, 4 * PAGE_BYTES), __ATOMIC_RELEASE);
}

static void *take(size_t size, size_t size_class, size_t alignment, enum snapshot_allocator call) {
    struct sample *sample = samples_choose(&sampled_count, size + 1, size, call);
    void *block = manual_mode.take(size, sample ? 0 : size_class, alignment, call);
    if (sample) samples_attach(sample, block, sampled_count);
    return block;
}

static void *allocate(size_t size, enum snapshot_allocator call) {
    return mode_allocate(&sampled_mode, size, MIN_ALIGNMENT, call);
}

static void release(void *pointer) {
    if (!space_class_or_0((uintptr_t)pointer))
        samples_note_freed(block_starting_at((uintptr_t)pointer), sampled_count);
    manual_mode.release(pointer);
}

static void *reallocate(void *pointer, size_t size) {
    return mode_reallocate(&sampled_mode, pointer, size);
}

static size_t usable_size(const struct block *block) { return manual_mode.usable_size(block); }

static bool resize(const struct block *block, size_t size) {
    bool is_resized = manual_mode.resize(block, size);
    if (is_resized && block->large) samples_note_resized(block->large, size, sampled_count);
    return is_resized;
}

static void before_moving(struct extent *large) {
    samples_note_freed(block_of_large(large), sampled_count);
}

const struct mode sampled_mode = {allocate,
                                  release,
                                  reallocate,
                                  .take = take,
                                  .usable_size = usable_size,
                                  .resize = resize,
                                  .before_moving = before_moving};

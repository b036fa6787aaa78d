#include "modes/stateful.h"

#include "heap/pages.h"
#include "modes/misuse.h"
#include "modes/mode.h"
#include "objects/finalizers.h"
#include "os/process.h"

/* Runs of slots up to this size are zeroed in one go. Bigger slots might never be used. */
#define BULK_ZERO_BYTES KIB

void *stateful_zero_pages(char *slot, size_t bytes) {
    pages_zero((uintptr_t)slot, (uintptr_t)slot + bytes);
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
    for (void **slot = bin->top; in_bulk && *slot; slot--) stateful_zero(*slot, bytes);
    if (bin->cursor == bin->end) return;
    if (in_bulk && !was_zero) memset((void *)bin->cursor, 0, bin->end - bin->cursor);
    const struct arena *arena = arena_at(bin->cursor);
    tags->run_is_zero = in_bulk || was_zero;
    tags->run_state = &arena->states[arena_slot_of(arena, bin->cursor)];
    tags->run_summary = arena->summary;
}

void *stateful_take_small(size_t size_class) {
    bool is_zero = false;
    os_critical_enter();
    void *block = stateful_pop(size_class, &is_zero);
    if (!block && cache_refill(size_class)) {
        prepare_batch(size_class);
        block = stateful_pop(size_class, &is_zero);
    } else if (!block && (block = cache_bypass(size_class))) {
        generation_note_small(block);
    }
    os_critical_leave();
    return !block || is_zero ? block : stateful_zero(block, class_slot_bytes[size_class]);
}

void *stateful_take_large(size_t size, size_t alignment) {
    os_critical_enter();
    struct extent *extent = large_allocate(size, alignment, true);
    void *block = extent ? (void *)extent->start : NULL;
    if (extent) generation_note_large(extent);
    /* Only an address, and not the extent that could give it again, keeps the block alive. */
    __asm__ volatile("" : "+r"(block));
    os_critical_leave();
    return block;
}

void stateful_note_freed(uint8_t state, uintptr_t start, uintptr_t end) {
    if (process_options.verify && state_generation(state))
        space_set_flag(PAGE_OLD_FREED, start, end);
}

void stateful_retire_large(struct extent *large) {
    os_critical_enter();
    stateful_note_freed(large->state, large->start, large->end);
    finalizers_note_freed(&large->annotation);
    os_critical_leave();
}

static bool release_small(uintptr_t address, size_t size_class) {
    os_critical_enter();
    uint8_t state = stateful_mark_free(address);
    if (state) {
        stateful_note_freed(state, address, address + class_slot_bytes[size_class]);
        uint32_t *annotation = block_annotation(block_holding(address));
        if (annotation) finalizers_note_freed(annotation);
    }
    os_critical_leave();
    if (state) cache_free(size_class, (void *)address);
    return state != STATE_FREE;
}

void stateful_release(void *pointer) {
    uintptr_t address = (uintptr_t)pointer;
    size_t size_class = space_class_or_0(address);
    if (size_class) {
        if (!release_small(address, size_class)) misuse_report("free", pointer);
        return;
    }
    struct extent *large = block_starting_at(address).large;
    if (large) stateful_retire_large(large);
    mode_release_outside_arenas(pointer);
}

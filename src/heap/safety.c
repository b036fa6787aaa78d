#include "heap/safety.h"

#include "heap/cache_registry.h"

/* With a multiplier just over 2^64 / size, the product for the start of slot n wraps round to n
 * times a small step, and that for any other offset is vast. This much more makes the step so long
 * that a bound between two slots' products has a byte to spare. */
enum { STEP_PER_BYTE = 256 };

static uint64_t multiplier_of(const struct arena *arena) {
    return UINT64_MAX / arena->slot_bytes + 1 + STEP_PER_BYTE;
}

static uint32_t bound_of(const struct arena *arena) {
    uint64_t last = (uint64_t)(arena->slot_count - 1) * arena->slot_bytes * multiplier_of(arena);
    return (uint32_t)align_up(last, UINT8_MAX + 1) | arena->size_class;
}

void safety_set_tests(const struct extent *extent, const struct arena *arena) {
    if (!space.fast_size_limit) return;
    struct slot_test test = {0};
    if (arena)
        test = (struct slot_test){multiplier_of(arena), (uint32_t)arena->start, bound_of(arena)};
    for (uintptr_t unit = extent->start; unit < extent->end; unit += UNIT_BYTES)
        space.slot_tests[(unit - space.base) / UNIT_BYTES] = test;
}

static void set_bounds(const struct arena *arena, uint32_t bound) {
    for (uintptr_t unit = arena->start; unit < arena->extent->end; unit += UNIT_BYTES)
        STORE(space.slot_tests[(unit - space.base) / UNIT_BYTES].bound, bound);
}

void safety_note_keys_lost(struct arena *arena) {
    if (!space.fast_size_limit) return;
    STORE(arena->lacks_keys, true);
    set_bounds(arena, 0);
}

void safety_restore_keys(struct arena *arena) {
    size_t slots = arena->slot_count;
    for (size_t slot = 0; (slot = bits_find(arena->free_map, slot, slots, true)) < slots; slot++) {
        uintptr_t start = arena_slot_start(arena, slot);
        space_mark_dirty(start, start + MIN_ALIGNMENT);
        *safety_key_place((void *)start) = safety_key((void *)start);
    }
    STORE(arena->lacks_keys, false);
    set_bounds(arena, bound_of(arena));
}

static bool is_in_free_map(struct block slot) {
    struct lock *lock = &shards[slot.arena->shard].lock;
    lock_acquire(lock);
    bool is_free = bits_test(slot.arena->free_map, slot.slot);
    lock_release(lock);
    return is_free;
}

/* The map is asked twice, since a cache may be flushed while the others are searched. */
bool safety_is_free(struct block slot) {
    bool is_suspect = safety_suspects((void *)slot.start);
    if ((is_suspect || LOAD(slot.arena->lacks_keys)) && is_in_free_map(slot)) return true;
    return is_suspect && (cache_registry_holds(slot.arena->size_class, (void *)slot.start) ||
                          is_in_free_map(slot));
}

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
    if (!arena->keyed_slots) return 0;
    uint64_t last = (uint64_t)(arena->keyed_slots - 1) * arena->slot_bytes * multiplier_of(arena);
    return (uint32_t)align_up(last, UINT8_MAX + 1) | arena->size_class;
}

void safety_set_tests(const struct extent *extent, const struct arena *arena) {
    if (!space.key_secret) return;
    struct slot_test test = {0};
    if (arena)
        test = (struct slot_test){multiplier_of(arena), (uint32_t)arena->start, bound_of(arena)};
    for (uintptr_t unit = extent->start; unit < extent->end; unit += UNIT_BYTES)
        space.slot_tests[(unit - space.base) / UNIT_BYTES] = test;
}

static void set_keyed_slots(struct arena *arena, size_t count) {
    STORE(arena->keyed_slots, (uint32_t)count);
    uint32_t bound = bound_of(arena);
    for (uintptr_t unit = arena->start; unit < arena->extent->end; unit += UNIT_BYTES)
        STORE(space.slot_tests[(unit - space.base) / UNIT_BYTES].bound, bound);
}

void safety_note_keys_lost(struct arena *arena) {
    if (space.key_secret) set_keyed_slots(arena, 0);
}

bool safety_note_taken(struct arena *arena, size_t end) {
    if (!space.key_secret || end <= arena->keyed_slots) return false;
    for (size_t slot = arena->keyed_slots;
         (slot = bits_find(arena->free_map, slot, end, true)) < end; slot++) {
        uintptr_t passed_over = arena_slot_start(arena, slot);
        space_mark_dirty(passed_over, passed_over + MIN_ALIGNMENT);
        safety_set_key((void *)passed_over);
    }
    set_keyed_slots(arena, bits_find(arena->free_map, end, arena->slot_count, true));
    return true;
}

/* Needs no lock: whatever happens to its neighbours, a live block's bit is clear. */
static bool is_in_free_map(struct block slot) {
    return __atomic_load_n(&slot.arena->free_map[slot.slot / WORD_BITS], __ATOMIC_ACQUIRE) >>
               slot.slot % WORD_BITS &
           1;
}

/* The map is asked twice, since a cache may be flushed while the others are searched. */
bool safety_is_free(struct block slot) {
    const struct bin *bin = &thread_cache->bins[slot.arena->size_class];
    if (*bin->top == (void *)slot.start) return true;
    bool is_suspect = safety_suspects((void *)slot.start);
    if ((is_suspect || !safety_is_keyed(slot)) && is_in_free_map(slot)) return true;
    return is_suspect && (cache_registry_holds(slot.arena->size_class, (void *)slot.start) ||
                          is_in_free_map(slot));
}

#include "gc/verify.h"

#include "gc/mark_phase.h"
#include "gc/mark_roots.h"
#include "os/message.h"

static void verify_arena_states(const struct arena *arena) {
    CHECK(!(*arena->summary & (SUMMARY_UNSWEPT | SUMMARY_DROPPED)));
    for (size_t slot = 0; slot < arena->slot_count; slot++) {
        uint8_t state = arena->states[slot];
        if (state < STATE_FIRST_LIVE) continue;
        CHECK(state < STATE_DROPPED &&
              state % STATE_SUSPECT == generations.current[state_generation(state)]);
        CHECK(*arena->summary >> state_generation(state) & 1);
    }
}

void verify_states(void) {
    for (const struct extent *extent = extents.lowest; extent; extent = extent->above) {
        if (extent->use == EXTENT_ARENA) verify_arena_states(arena_at(extent->start));
        /* One that another thread was still allocating at a fork has no state in the child. */
        if (extent->use == EXTENT_LARGE)
            CHECK(!extent->state || extent->state % STATE_SUSPECT == generations.current[OLDEST]);
    }
}

/* Where the program has freed an old block, a protected page may still point to its slot, and so to
 * whatever was allocated there since. That is no fault, so those slots are counted as marked. */
static void excuse_dangling_pointers(void) {
    for (uintptr_t unit = space.base; (unit = summaries_find(unit, SUMMARY_UNSWEPT));
         unit += UNIT_BYTES) {
        const struct arena *arena = arena_at(unit);
        for (size_t slot = 0; slot < arena->slot_count; slot++) {
            uintptr_t start = arena_slot_start(arena, slot);
            if (state_is_stale(arena->states[slot]) &&
                space_count_flag(PAGE_OLD_FREED, start, start + arena->slot_bytes))
                mark_address(start);
        }
    }
}

void verify_young_mark(const struct roots *roots) {

    excuse_dangling_pointers();
    struct mark_totals before = mark_finish();
    mark_from_memory(roots, false);
    struct mark_totals after = mark_finish();
    for (unsigned generation = 0; generation < GENERATION_COUNT; generation++)
        CHECK(after.marked_bytes[generation] == before.marked_bytes[generation]);
}

void verify_garbage_map(const struct garbage_map *map) {
    for (const struct extent *extent = extents.lowest; extent; extent = extent->above) {

        if (extent->use == EXTENT_LARGE && garbage_map_lists_large(map, extent->start))
            CHECK(state_is_stale(extent->state));
        if (extent->use != EXTENT_ARENA) continue;
        const struct arena *arena = arena_at(extent->start);
        struct garbage_bits listed = garbage_map_find(map, arena->start);
        for (size_t first = 0; first < arena->slot_count; first += WORD_BITS)
            CHECK(!(garbage_word(listed, first) & ~states_condemned(arena->states + first)));
    }
}

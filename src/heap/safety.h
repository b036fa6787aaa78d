/* Manual mode's checks on what is freed. The other modes have each block's state for that.
 *
 * One multiplication tells whether an address starts a slot. And free writes a key into the slot,
 * which malloc wipes. A block can hold its own key by chance, so that is only a suspicion, which
 * the free maps and the caches must confirm. Only an arena's lowest slots are sure to have keys:
 * none when it is new or has had pages released or merged, and more as it gives them out. The
 * others fail the first test, and the map is asked about them. */
#pragma once

#include "heap/block.h"

/* The second word, since careless programs often read a link from the first after freeing it. */
ALWAYS_INLINE uintptr_t *safety_key_place(const void *slot) {
    typedef uintptr_t __attribute__((may_alias)) any_word;
    return (any_word *)slot + 1;
}

ALWAYS_INLINE uintptr_t safety_key(const void *slot) { return (uintptr_t)slot ^ space.key_secret; }

ALWAYS_INLINE void safety_set_key(void *slot) { *safety_key_place(slot) = safety_key(slot); }

ALWAYS_INLINE bool safety_is_keyed(struct block slot) {
    return slot.slot < LOAD(slot.arena->keyed_slots);
}

/* The class of the keyed slot that starts here; or 0 for any other address, and in the other modes.
 */
ALWAYS_INLINE size_t safety_class_of(const void *pointer) {
    size_t offset = (uintptr_t)pointer - space.base;
    if (UNLIKELY(offset >= LOAD(space.fast_span))) return 0;
    const struct slot_test *test = &space.slot_tests[offset / UNIT_BYTES];
    uint32_t bound = LOAD(test->bound);
    if (UNLIKELY(((uint32_t)(uintptr_t)pointer - test->arena_start) * test->multiplier >= bound))
        return 0;
    if (!(uint8_t)bound) __builtin_unreachable();
    return (uint8_t)bound;
}

ALWAYS_INLINE bool safety_suspects(const void *slot) {
    return *safety_key_place(slot) == safety_key(slot);
}

/* Whether a slot is in its arena's free map or in a cache. Never true of a live block. */
bool safety_is_free(struct block slot);

/* Call when an arena is made, and with NULL when it is deleted. */
void safety_set_tests(const struct extent *extent, const struct arena *arena);

/* These two take a locked arena. */
void safety_note_keys_lost(struct arena *arena);
/* For slots below `end` that have just left the free map. Returns whether they need keys. */
bool safety_note_taken(struct arena *arena, size_t end);

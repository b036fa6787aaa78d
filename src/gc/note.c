#include "gc/note.h"

#include <string.h>

#include "gc/generation.h"
#include "heap/large.h"
#include "heap/metadata.h"

struct record_pool watches = {
    .area = AREA_WATCHES, .age_area = AREA_WATCH_AGES, .record_bytes = sizeof(struct watch)};

struct noted_block note_find(uintptr_t address) {
    if (!space_contains(address)) return (struct noted_block){0};
    uintptr_t owner = __atomic_load_n(space_owner(address), __ATOMIC_ACQUIRE);
    if (!owner || owner & OWNER_IS_EXTENT) {
        struct extent *block = large_find(address);
        return block ? (struct noted_block){block->start, &block->note} : (struct noted_block){0};
    }
    const struct arena *arena = (const struct arena *)owner;
    size_t slot = arena_slot_of(arena, address);
    uint32_t *notes = __atomic_load_n(&arena->notes, __ATOMIC_ACQUIRE);
    if (LOAD(arena->states[slot]) < STATE_FIRST_LIVE) return (struct noted_block){0};
    return (struct noted_block){arena_slot_start(arena, slot), notes ? notes + slot : NULL};
}

uint32_t *notes_of_arena(struct arena *arena) {
    uint32_t *notes = __atomic_load_n(&arena->notes, __ATOMIC_ACQUIRE);
    if (LIKELY(notes)) return notes;
    uint32_t *made = metadata_allocate(arena_note_bytes(arena));
    if (!made) return NULL;
    memset(made, 0, arena_note_bytes(arena));
    if (__atomic_compare_exchange_n(&arena->notes, &notes, made, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return made;
    metadata_free(made, arena_note_bytes(arena));
    return notes;
}

struct noted_block note_look_up(uintptr_t address, bool create) {
    if (!space_contains(address)) return (struct noted_block){0};
    bool is_small = __atomic_load_n(space_class(address), __ATOMIC_ACQUIRE) != 0;
    if (!is_small) lock_acquire(&extents.lock);
    bool is_live = state_is_live(generation_state_at(address));
    if (is_live && is_small && create) notes_of_arena(arena_at(address));
    struct noted_block block = is_live ? note_find(address) : (struct noted_block){0};
    if (!is_small) lock_release(&extents.lock);
    return block;
}

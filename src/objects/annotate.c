#include "objects/annotate.h"

#include <string.h>

#include "gc/generation.h"
#include "heap/metadata.h"

uint32_t *annotate_arena(struct arena *arena) {
    uint32_t *annotations = __atomic_load_n(&arena->annotations, __ATOMIC_ACQUIRE);
    if (LIKELY(annotations)) return annotations;
    uint32_t *made = metadata_allocate(arena_annotation_bytes(arena));
    if (!made) return NULL;
    memset(made, 0, arena_annotation_bytes(arena));
    if (__atomic_compare_exchange_n(&arena->annotations, &annotations, made, false,
                                    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return made;
    metadata_free(made, arena_annotation_bytes(arena));
    return annotations;
}

struct block annotate_find(uintptr_t address, bool create) {
    if (!space_contains(address)) return (struct block){0};
    bool is_small = __atomic_load_n(space_class(address), __ATOMIC_ACQUIRE) != 0;
    if (!is_small) lock_acquire(&extents.lock);
    struct block block = block_holding(address);
    if (!state_is_live(block_state(block))) block = (struct block){0};
    if (!is_small) lock_release(&extents.lock);
    if (block.arena && create) annotate_arena(block.arena);
    return block;
}

#include "heap/arena.h"

#include <string.h>

#include "heap/huge_pages.h"
#include "heap/large_cache.h"
#include "heap/metadata.h"
#include "heap/safety.h"

/* Fewer slots would send every few blocks through the extents' lock. */
enum { MIN_SLOTS = 4 };

/* Programs often touch only the start of a block, which for slots up to this size is still most
 * pages. */
#define DENSE_SLOT_BYTES (2 * PAGE_BYTES)

bool arenas_keep_states, arenas_keep_origins;

static size_t arena_bytes_for(size_t slot_bytes) {
    size_t bytes = align_up(MIN_SLOTS * slot_bytes, UNIT_BYTES);
    while (bytes % slot_bytes > bytes / 16) bytes += UNIT_BYTES;
    return bytes;
}

/* The unused tail has a bit and a state too, so that an address in it needs no test of its own. */
static size_t map_bytes(size_t slots) { return words_for_bits(slots + 1) * sizeof(uint64_t); }

static size_t state_bytes(size_t slots) {
    return arenas_keep_states ? align_up(slots + 1, WORD_BITS) : 0;
}

static size_t metadata_bytes(size_t slots) {
    return sizeof(struct arena) + map_bytes(slots) + state_bytes(slots) +
           (arenas_keep_origins ? slots * sizeof(uint64_t) : 0);
}

/* When an arena is the first to reach into a chunk, the arenas after it will fill the rest. Returns
 * that chunk, or 0. */
static uintptr_t chunk_to_fill(const struct extent *extent) {
    uintptr_t start = align_up(extent->start, CHUNK_BYTES);
    const struct extent *rest = extent->above;
    return start < extent->end && rest && rest->use == EXTENT_FREE &&
                   rest->end >= start + CHUNK_BYTES
               ? start
               : 0;
}

static void set_owner(const struct extent *extent, struct arena *arena) {
    for (uintptr_t unit = extent->start; unit < extent->end; unit += UNIT_BYTES) {
        __atomic_store_n(space_owner(unit), (uintptr_t)arena, __ATOMIC_RELEASE);
        __atomic_store_n(space_class(unit), arena ? arena->size_class : 0, __ATOMIC_RELEASE);
    }
    safety_set_tests(extent, arena);
}

static void init_states(struct arena *arena) {
    arena->states = (uint8_t *)arena->free_map + map_bytes(arena->slot_count);
    arena->has_reclaimed = space_clear_flag(PAGE_RECLAIMED, arena->start, arena->extent->end);
    memset(arena->states, arena->has_reclaimed ? STATE_RECLAIMED : STATE_FREE,
           state_bytes(arena->slot_count));
}

static void init(struct arena *arena, struct extent *extent, size_t size_class, size_t shard) {
    size_t slot_bytes = class_slot_bytes[size_class],
           slots = (uint32_t)extent_size(extent) / (uint32_t)slot_bytes;
    *arena = (struct arena){
        .start = extent->start,
        .reciprocal = ((uint64_t)1 << RECIPROCAL_SHIFT) / slot_bytes + 1,
        .summary = &space_chunk(extent->start)->summaries[space_unit_in_chunk(extent->start)],
        .slot_bytes = (uint32_t)slot_bytes,
        .slot_count = (uint32_t)slots,
        .size_class = (uint8_t)size_class,
        .shard = (uint8_t)shard,
        .has_clean_pages = extent->dirty_bytes < extent_size(extent),
        .free_count = (uint32_t)slots,
        .extent = extent,
    };
    arena->settled_slack = (uint32_t)arena_slack(arena);
    memset(arena->free_map, 0, map_bytes(slots));
    bits_set(arena->free_map, 0, slots);
    if (arenas_keep_states) init_states(arena);
    set_owner(extent, arena);
}

/* An extent is whole whenever the lock is free, for the sake of a stop or a fork. */
struct arena *arena_new(size_t size_class, size_t shard, bool in_demand) {
    size_t slot_bytes = class_slot_bytes[size_class], bytes = arena_bytes_for(slot_bytes);
    struct arena *arena = metadata_allocate(metadata_bytes(bytes / slot_bytes));
    if (!arena) return NULL;

    large_cache_yield(bytes);
    lock_acquire(&extents.lock);
    struct extent *extent = extent_allocate(bytes, UNIT_BYTES, EXTENT_ARENA);
    if (extent) init(arena, extent, size_class, shard);
    uintptr_t chunk =
        extent && in_demand && slot_bytes <= DENSE_SLOT_BYTES ? chunk_to_fill(extent) : 0;
    lock_release(&extents.lock);
    if (!extent) {
        metadata_free(arena, metadata_bytes(bytes / slot_bytes));
        return NULL;
    }
    if (chunk && huge_pages_offer(chunk)) {
        space_mark_dirty(chunk, extent->end);
        extents_note_resident(extent, chunk + CHUNK_BYTES);
    } else if (in_demand && slot_bytes <= PAGE_BYTES && arena->has_clean_pages) {
        huge_pages_populate_small(extent->start, bytes);
        space_mark_dirty(extent->start, extent->end);
    }
    return arena;
}

void arenas_delete(struct link *arenas) {
    LIST_FOR_EACH(link, arenas) {
        struct arena *arena = CONTAINER_OF(link, struct arena, link);
        struct extent *extent = arena->extent;
        if (arena->has_reclaimed) space_set_flag(PAGE_RECLAIMED, extent->start, extent->end);
        arena->is_unusable = !pages_restore(extent->start, extent->end);
    }

    lock_acquire(&extents.lock);
    LIST_FOR_EACH(link, arenas) {
        struct arena *arena = CONTAINER_OF(link, struct arena, link);
        struct extent *extent = arena->extent;
        set_owner(extent, NULL);
        extent_retire(extent, 0);
        if (!arena->is_unusable)
            extent_free(extent, space_count_flag(PAGE_DIRTY, extent->start, extent->end));
        else
            extent->use = EXTENT_UNUSABLE;
    }
    lock_release(&extents.lock);

    while (arenas) {
        struct arena *arena = CONTAINER_OF(arenas, struct arena, link);
        list_remove(&arenas, arenas);
        if (arena->annotations) metadata_free(arena->annotations, arena_annotation_bytes(arena));
        metadata_free(arena, metadata_bytes(arena->slot_count));
    }
}

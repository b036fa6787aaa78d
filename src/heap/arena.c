#include "heap/arena.h"

#include <string.h>

#include "heap/huge_pages.h"
#include "heap/metadata.h"
#include "heap/shard.h"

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

/* When an arena is the first to reach into a chunk, the arenas after it will fill the rest. */
static void offer_huge_page(struct extent *extent) {
    uintptr_t start = align_up(extent->start, CHUNK_BYTES), end = start + CHUNK_BYTES;
    struct extent *rest = extent->above;
    if (start >= extent->end || !rest || rest->use != EXTENT_FREE || rest->end < end) return;
    if (!huge_pages_offer(start)) return;
    space_mark_dirty(start, extent->end);
    extent_note_idle(rest, rest->start, end);
}

static void set_owner(const struct extent *extent, struct arena *arena) {
    for (uintptr_t unit = extent->start; unit < extent->end; unit += UNIT_BYTES) {
        __atomic_store_n(space_owner(unit), (uintptr_t)arena, __ATOMIC_RELEASE);
        __atomic_store_n(space_class(unit), arena ? arena->size_class : 0, __ATOMIC_RELEASE);
    }
    STORE(space_chunk(extent->start)->shards[space_unit_in_chunk(extent->start)],
          arena ? arena->shard + 1 : 0);
}

static void init_states(struct arena *arena) {
    arena->states = (uint8_t *)arena->free_map + map_bytes(arena->slot_count);
    arena->has_reclaimed = space_clear_flag(PAGE_RECLAIMED, arena->start, arena->extent->end);
    memset(arena->states, arena->has_reclaimed ? STATE_RECLAIMED : STATE_FREE,
           state_bytes(arena->slot_count));
}

struct arena *arena_new(size_t size_class, size_t shard, bool in_demand) {
    size_t slot_bytes = class_slot_bytes[size_class], bytes = arena_bytes_for(slot_bytes);
    size_t slots = bytes / slot_bytes;
    struct arena *arena = metadata_allocate(metadata_bytes(slots));
    if (!arena) return NULL;

    lock_acquire(&extents.lock);
    struct extent *extent = extent_allocate(bytes, UNIT_BYTES, EXTENT_ARENA);
    if (extent && in_demand && slot_bytes <= DENSE_SLOT_BYTES) offer_huge_page(extent);
    lock_release(&extents.lock);
    if (!extent) {
        metadata_free(arena, metadata_bytes(slots));
        return NULL;
    }

    *arena = (struct arena){
        .start = extent->start,
        .reciprocal = ((uint64_t)1 << RECIPROCAL_SHIFT) / slot_bytes + 1,
        .summary = &space_chunk(extent->start)->summaries[space_unit_in_chunk(extent->start)],
        .slot_bytes = (uint32_t)slot_bytes,
        .slot_count = (uint32_t)slots,
        .size_class = (uint8_t)size_class,
        .shard = (uint8_t)shard,
        .has_clean_pages = space_count_flag(PAGE_DIRTY, extent->start, extent->end) < bytes,
        .free_count = (uint32_t)slots,
        .extent = extent,
    };
    arena->settled_slack = (uint32_t)arena_slack(arena);
    memset(arena->free_map, 0, map_bytes(slots));
    bits_set(arena->free_map, 0, slots);
    if (arenas_keep_states) init_states(arena);
    set_owner(extent, arena);
    return arena;
}

void arena_delete(struct arena *arena) {
    ASSERT_LOCKED(&shards[arena->shard].lock);
    struct extent *extent = arena->extent;
    set_owner(extent, NULL);
    STORE(*arena->summary, 0);
    if (arena->has_reclaimed) space_set_flag(PAGE_RECLAIMED, extent->start, extent->end);
    if (arena->annotations) metadata_free(arena->annotations, arena_annotation_bytes(arena));
    lock_acquire(&extents.lock);
    extent_free(extent);
    lock_release(&extents.lock);
    metadata_free(arena, metadata_bytes(arena->slot_count));
}

size_t arena_release_free_pages(struct arena *arena) {
    ASSERT_LOCKED(&shards[arena->shard].lock);
    size_t released = 0, slots = arena->slot_count;
    /* Testing page by page takes the same few steps however finely the free slots are scattered. */
    for (uintptr_t page = arena->start; page < arena->extent->end; page += PAGE_BYTES) {
        size_t first = min_size(arena_slot_of(arena, page), slots);
        size_t used = bits_find(arena->free_map, first, slots, false);
        uintptr_t end = used == slots ? arena->extent->end
                                      : align_down(arena_slot_start(arena, used), PAGE_BYTES);
        if (end <= page) continue;
        if (space_restore(page, end)) released += space_release(page, end);
        page = end;
    }
    arena->has_clean_pages =
        space_count_flag(PAGE_DIRTY, arena->start, arena->extent->end) < extent_size(arena->extent);
    return released;
}

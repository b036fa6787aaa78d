/* Recomputes the heap's totals and tables from its extents, and compares. */
#include "heap/heap.h"
#include "os/message.h"

struct totals {
    size_t idle_bytes, arena_bytes, large_bytes, large_count, free_count;
    size_t used_bytes, slack;
};

static void verify_free_extent(const struct extent *extent, struct totals *totals) {
    CHECK(!extent->above || extent->above->use != EXTENT_FREE);
    CHECK(!space_count_flag(PAGE_MERGED, extent->start, extent->end));
    CHECK(space_count_flag(PAGE_DIRTY, extent->start, extent->end) == extent->dirty_bytes);
    if (extent->dirty_bytes)
        CHECK(space_count_flag(PAGE_DIRTY, extent->dirty_start, extent->dirty_end) ==
              extent->dirty_bytes);
    for (uintptr_t unit = align_up(extent->start, UNIT_BYTES); unit + UNIT_BYTES <= extent->end;
         unit += UNIT_BYTES)
        CHECK(!*space_owner(unit) && !*space_class(unit));
    totals->idle_bytes += extent->dirty_bytes;
    totals->free_count++;
}

static void verify_arena(const struct extent *extent, struct totals *totals) {
    const struct arena *arena = arena_at(extent->start);
    CHECK(arena && arena->extent == extent && arena->start == extent->start);
    for (uintptr_t unit = extent->start; unit < extent->end; unit += UNIT_BYTES)
        CHECK(arena_at(unit) == arena && *space_class(unit) == arena->size_class &&
              space_is_mapped(unit));
    size_t free_count = 0, slots = arena->slot_count;
    for (size_t slot = 0; slot < slots; slot++) {
        if (!bits_test(arena->free_map, slot)) continue;
        CHECK(slot >= arena->lowest_free);
        CHECK(!arena->states || arena->states[slot] < STATE_FIRST_LIVE);
        CHECK(!arena->annotations || !arena->annotations[slot]);
        free_count++;
    }
    CHECK(free_count == arena->free_count);
    for (size_t used = 0; (used = bits_find(arena->free_map, used, slots, false)) < slots;) {
        size_t end = bits_find(arena->free_map, used, slots, true);
        uintptr_t first_page = align_down(arena_slot_start(arena, used), PAGE_BYTES);
        uintptr_t end_page = align_up(arena_slot_start(arena, end), PAGE_BYTES);
        CHECK(space_count_flag(PAGE_DIRTY, first_page, end_page) == end_page - first_page);
        used = end;
    }
    totals->arena_bytes += extent_size(extent);
    totals->used_bytes += (slots - free_count) * arena->slot_bytes;
    totals->slack += arena_slack(arena) - arena->settled_slack;
}

static void verify_large(const struct extent *block, struct totals *totals) {
    for (uintptr_t at = block->start; at < block->end; at += UNIT_BYTES)
        CHECK(large_find(at) == block && space_is_mapped(at));
    CHECK(large_find(block->end - 1) == block);
    totals->large_bytes += extent_size(block);
    totals->large_count++;
}

static void verify_shard(const struct shard *shard) {
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        size_t free_slots = 0;
        LIST_FOR_EACH(link, shard->classes[size_class].open) {
            const struct arena *arena = CONTAINER_OF(link, struct arena, link);
            CHECK(arena->is_open && arena->free_count && arena->size_class == size_class &&
                  &shards[arena->shard] == shard);
            free_slots += arena->free_count;
        }
        CHECK(free_slots == shard->classes[size_class].free_slots);
    }
}

void heap_verify(void) {
    ASSERT_WORLD_STOPPED();
    struct totals totals = {0};
    uintptr_t reached = space.base;
    for (const struct extent *extent = extents.lowest; extent; extent = extent->above) {
        CHECK(extent->start == reached && extent->end > reached);
        CHECK(extent->above ? extent->above->below == extent : extent == extents.highest);
        reached = extent->end;
        if (extent->use == EXTENT_FREE) verify_free_extent(extent, &totals);
        if (extent->use == EXTENT_ARENA) verify_arena(extent, &totals);
        if (extent->use == EXTENT_LARGE) verify_large(extent, &totals);
    }
    CHECK(reached == space.base + space.span);
    CHECK(totals.idle_bytes == extents.idle_bytes && totals.free_count == extents.free_count);
    CHECK(totals.arena_bytes == extents.arena_bytes);
    CHECK(totals.large_bytes == extents.large_bytes && totals.large_count == extents.large_count);
    size_t slack = 0;
    for (size_t index = 0; index < shard_count; index++) slack += shards[index].slack;
    CHECK(totals.used_bytes == shards_used_bytes() && totals.slack == slack);
    for (size_t index = 0; index < shard_count; index++) verify_shard(&shards[index]);
}

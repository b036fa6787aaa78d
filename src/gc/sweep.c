#include "gc/sweep.h"

#include <string.h>

#include "gc/generation.h"
#include "heap/large.h"
#include "heap/shard.h"

struct lock sweep_lock;
struct swept swept;
void (*sweep_on_sampled)(struct block block);

static size_t next_offset; /* not an address: this variable is scanned as a root */
static bool reclaiming, suspecting;
static struct link *dead_large_blocks; /* Giving their pages back can wait until after the pause. */

static uint8_t survivor_state(uint8_t stale) {
    return suspecting ? generations.current[OLDEST] | STATE_SUSPECT : generations.promoted[stale];
}

static void sweep_large(void) {
    lock_acquire(&extents.lock);
    for (struct extent *extent = extents.lowest; extent; extent = extent->above) {
        if (extent->use != EXTENT_LARGE || !state_is_stale(extent->state)) continue;
        extent->state = reclaiming ? generations.current[OLDEST] : survivor_state(extent->state);
        if (!reclaiming) continue;
        if (extent->sample) sweep_on_sampled(block_of_large(extent));
        swept.large_bytes += extent_size(extent);
        space_set_flag(PAGE_RECLAIMED, extent->start, extent->end);
        large_retire(extent);
        list_append(&dead_large_blocks, &extent->by_age);
    }
    lock_release(&extents.lock);
}

void sweep_begin(void) {
    ASSERT_WORLD_STOPPED();
    reclaiming = true;
    next_offset = 0;
    if (generations.collected == OLDEST) sweep_large();
}

void sweep_spare_the_rest(void) { reclaiming = false; }

/* Other threads store to these bytes meanwhile, but never a stale code, and never over one. */
static uint64_t find_stale(const uint8_t *states) {
    uint64_t stale = 0;
    for (unsigned generation = 0; generation <= generations.collected; generation++)
        stale |= states_matching_in(states, generation, generations.current[generation] ^ 1);
    return stale;
}

static void spare(struct arena *arena) {
    for (size_t first = 0; first < arena->slot_count; first += WORD_BITS) {
        for (uint64_t stale = find_stale(arena->states + first); stale; stale &= stale - 1) {
            uint8_t *place = &arena->states[first + lowest_bit(stale)];
            uint8_t state = survivor_state(*place);
            STORE(*place, state);
            summary_add(arena->summary, 1U << state_generation(state));
        }
    }
}

size_t sweep_condemned_bytes(size_t limit) {
    ASSERT_WORLD_STOPPED();
    size_t bytes = 0;
    for (uintptr_t unit = space.base;
         bytes <= limit && (unit = summaries_find(unit, SUMMARY_UNSWEPT)); unit += UNIT_BYTES) {
        const struct arena *arena = arena_at(unit);
        for (size_t first = 0; first < arena->slot_count; first += WORD_BITS)
            bytes += (size_t)count_bits(find_stale(arena->states + first)) * arena->slot_bytes;
    }
    if (generations.collected < OLDEST) return bytes;
    for (const struct extent *extent = extents.lowest; extent; extent = extent->above)
        if (extent->use == EXTENT_LARGE && state_is_stale(extent->state))
            bytes += extent_size(extent);
    return bytes;
}

void sweep_spare_all(bool as_suspects) {
    ASSERT_WORLD_STOPPED();
    reclaiming = false;
    suspecting = as_suspects;
    generations.has_suspects |= as_suspects;
    if (generations.collected == OLDEST) sweep_large();
    for (uintptr_t unit = space.base; (unit = summaries_find(unit, SUMMARY_UNSWEPT));
         unit += UNIT_BYTES) {
        __atomic_fetch_and(summary_of_unit(unit), ~SUMMARY_UNSWEPT, __ATOMIC_RELAXED);
        spare(arena_at(unit));
    }
    suspecting = false;
}

static void reclaim(struct arena *arena) {
    size_t count = 0, lowest = SIZE_MAX;
    uint32_t *annotations = __atomic_load_n(&arena->annotations, __ATOMIC_ACQUIRE);
    for (size_t first = 0; first < arena->slot_count; first += WORD_BITS) {
        uint8_t *states = arena->states + first;
        uint64_t dead = find_stale(states);
        if (!dead) continue;
        for (uint64_t each = dead & arena->sampled_slots; each; each &= each - 1)
            sweep_on_sampled(block_of_slot(arena, first + lowest_bit(each)));
        arena->free_map[first / WORD_BITS] |= dead;
        count += count_bits(dead);
        lowest = min_size(lowest, first);
        if (dead == UINT64_MAX) {
            if (annotations) memset(annotations + first, 0, WORD_BITS * sizeof *annotations);
            memset(states, STATE_RECLAIMED, WORD_BITS);
            continue;
        }
        for (uint64_t each = annotations ? dead : 0; each; each &= each - 1)
            annotations[first + lowest_bit(each)] = 0;
        for (; dead; dead &= dead - 1) STORE(states[lowest_bit(dead)], STATE_RECLAIMED);
    }
    if (!count) return;
    arena->has_reclaimed = true;
    swept.small_bytes += count * arena->slot_bytes;
    shard_note_freed(arena, count, lowest);
}

bool sweep_some(size_t bytes, size_t arenas) {
    ASSERT_LOCKED(&sweep_lock);
    while (dead_large_blocks) {
        struct extent *block = CONTAINER_OF(dead_large_blocks, struct extent, by_age);
        list_remove(&dead_large_blocks, dead_large_blocks);
        large_dispose(block);
    }
    for (size_t before = swept.small_bytes; arenas && swept.small_bytes - before < bytes;
         arenas--) {
        uintptr_t unit = summaries_find(space.base + next_offset, SUMMARY_UNSWEPT);
        if (!unit) return true;
        next_offset = unit + UNIT_BYTES - space.base;
        struct arena *arena = shard_lock_arena_at(unit);
        if (!arena) continue;
        struct shard *shard = &shards[arena->shard];
        __atomic_fetch_and(arena->summary, ~SUMMARY_UNSWEPT, __ATOMIC_RELAXED);
        (reclaiming ? reclaim : spare)(arena);
        shard_unlock(shard);
    }
    return false;
}

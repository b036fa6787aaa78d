#include "gc/sweep.h"

#include <limits.h>
#include <string.h>

#include "gc/generation.h"
#include "heap/large.h"
#include "heap/shard.h"

struct lock sweep_lock;
struct swept swept;
void (*sweep_on_sampled)(struct block block);

enum { ANY_SHARD = OPTIONS_MAX_SHARDS };

/* Not addresses, since these are scanned as roots. A lost update costs only a second look. */
static size_t next_offsets[ANY_SHARD + 1];

/* The rest are settled before this is set. It is cleared once no arena is left to read them for. */
static bool is_open;
static enum garbage_fate fate;
static bool goes_by_map, is_of_oldest;
static const struct garbage_map *map;
static uint8_t if_spared[STATE_COUNT], if_suspected[STATE_COUNT]; /* by condemned code, or else 0 */

static struct link *dead_large_blocks; /* Giving their pages back can wait until after the pause. */

static void sweep_large(struct extent *block) {
    uint8_t state = LOAD(block->state);
    if (!if_spared[state]) return;
    bool is_garbage = !goes_by_map || garbage_map_lists_large(map, block->start);
    enum garbage_fate own = is_garbage ? fate : GARBAGE_SPARED;
    STORE(block->state, own == GARBAGE_RECLAIMED   ? generations.current[OLDEST]
                        : own == GARBAGE_SUSPECTED ? if_suspected[state]
                                                   : if_spared[state]);
    if (own != GARBAGE_RECLAIMED) return;
    if (block->sample) sweep_on_sampled(block_of_large(block));
    STORE(swept.large_bytes, swept.large_bytes + extent_size(block));
    space_set_flag(PAGE_RECLAIMED, block->start, block->end);
    large_retire(block);
    list_append(&dead_large_blocks, &block->by_age);
}

static void begin(enum garbage_fate chosen) {
    STORE(fate, chosen);
    if (chosen == GARBAGE_SUSPECTED) STORE(generations.has_suspects, true);
    for (size_t state = 0; state < STATE_COUNT; state++)
        if_suspected[state] = if_spared[state] ? generations.current[OLDEST] | STATE_SUSPECT : 0;
    for (size_t shard = 0; shard <= ANY_SHARD; shard++) STORE(next_offsets[shard], 0);
    __atomic_store_n(&is_open, true, __ATOMIC_RELEASE);
    if (generations.collected < OLDEST && !is_of_oldest) return;
    lock_acquire(&extents.lock);
    for (struct extent *extent = extents.lowest; extent; extent = extent->above)
        if (extent->use == EXTENT_LARGE) sweep_large(extent);
    lock_release(&extents.lock);
}

void sweep_begin(enum garbage_fate chosen) {
    ASSERT_WORLD_STOPPED();
    goes_by_map = is_of_oldest = false;
    memcpy(if_spared, generations.promoted, sizeof if_spared);
    begin(chosen);
    if (chosen != GARBAGE_RECLAIMED) sweep_some(SIZE_MAX, SIZE_MAX);
}

void sweep_begin_by_map(const struct garbage_map *given, bool only_oldest,
                        enum garbage_fate chosen) {
    goes_by_map = true;
    map = given;
    is_of_oldest = only_oldest;
    uint8_t oldest = generations.current[OLDEST], before = oldest ^ 1;
    memset(if_spared, 0, sizeof if_spared);
    if (is_of_oldest || generations.collected == OLDEST) {
        if_spared[before] = oldest;
        if_spared[before | STATE_SUSPECT] = oldest | STATE_SUSPECT;
    }
    for (unsigned younger = 0; !is_of_oldest && younger < OLDEST; younger++)
        if_spared[generations.current[younger] ^ 1] = oldest;
    for (uintptr_t unit = space.base; is_of_oldest && space_contains(unit); unit += UNIT_BYTES)
        if (LOAD(*summary_of_unit(unit)) & 1 << OLDEST)
            summary_add(summary_of_unit(unit), SUMMARY_UNSWEPT);
    begin(chosen);
}

void sweep_spare_the_rest(void) { STORE(fate, GARBAGE_SPARED); }

size_t sweep_condemned_bytes(size_t limit) {
    ASSERT_WORLD_STOPPED();
    size_t bytes = 0;
    for (uintptr_t unit = space.base;
         bytes <= limit && (unit = summaries_find(unit, SUMMARY_UNSWEPT)); unit += UNIT_BYTES) {
        const struct arena *arena = arena_at(unit);
        for (size_t first = 0; first < arena->slot_count; first += WORD_BITS)
            bytes +=
                (size_t)count_bits(states_condemned(arena->states + first)) * arena->slot_bytes;
    }
    if (generations.collected < OLDEST) return bytes;
    for (const struct extent *extent = extents.lowest; extent; extent = extent->above)
        if (extent->use == EXTENT_LARGE && state_is_stale(extent->state))
            bytes += extent_size(extent);
    return bytes;
}

/* Gives the chosen ones of 64 states their new codes. Other threads may free and allocate those
 * slots meanwhile, but never store a condemned code. */
static void recode(const struct arena *arena, size_t first, uint64_t chosen, const uint8_t *codes) {
    typedef uint64_t __attribute__((may_alias)) eight_states;
    unsigned summary = 0;
    for (eight_states *place = (eight_states *)(void *)(arena->states + first); chosen;
         place++, chosen >>= sizeof *place) {
        for (uint64_t before = LOAD(*place), after; (uint8_t)chosen;) {
            after = before;
            for (unsigned each = (uint8_t)chosen; each; each &= each - 1) {
                unsigned shift = CHAR_BIT * lowest_bit(each);
                uint8_t state = (uint8_t)(before >> shift), code = codes[state];
                if (!code) continue;
                after ^= (uint64_t)(state ^ code) << shift;
                summary |= 1U << state_generation(code);
            }
            if (__atomic_compare_exchange_n(place, &before, after, false, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED))
                break;
        }
    }
    __atomic_fetch_or(arena->summary, summary, __ATOMIC_RELAXED);
}

static void reclaim(struct arena *arena, size_t first, uint64_t dead) {
    uint8_t *states = arena->states + first;
    uint32_t *annotations = __atomic_load_n(&arena->annotations, __ATOMIC_ACQUIRE);
    for (uint64_t each = dead & arena->sampled_slots; each; each &= each - 1)
        sweep_on_sampled(block_of_slot(arena, first + lowest_bit(each)));
    arena->free_map[first / WORD_BITS] |= dead;
    if (dead == UINT64_MAX) {
        if (annotations) memset(annotations + first, 0, WORD_BITS * sizeof *annotations);
        memset(states, STATE_RECLAIMED, WORD_BITS);
        return;
    }
    for (uint64_t each = annotations ? dead : 0; each; each &= each - 1)
        annotations[first + lowest_bit(each)] = 0;
    for (; dead; dead &= dead - 1) STORE(states[lowest_bit(dead)], STATE_RECLAIMED);
}

/* Returns the bytes freed. A listed slot can have been freed only through a hidden pointer, and if
 * it has been allocated again, its code shows that. */
static size_t sweep_arena(struct arena *arena) {
    struct garbage_bits listed = garbage_map_find(goes_by_map ? map : NULL, arena->start);
    enum garbage_fate own = LOAD(fate);
    size_t count = 0, lowest = SIZE_MAX;
    for (size_t first = 0; first < arena->slot_count; first += WORD_BITS) {
        uint64_t condemned = states_judged(arena->states + first, is_of_oldest);
        uint64_t dead = goes_by_map ? garbage_word(listed, first) : condemned;
        if (UNLIKELY(dead & ~condemned)) STORE(swept.met_freed_garbage, true);
        dead &= own == GARBAGE_SPARED ? 0 : condemned;
        if (condemned != dead) recode(arena, first, condemned & ~dead, if_spared);
        if (!dead) continue;
        if (own == GARBAGE_SUSPECTED) {
            recode(arena, first, dead, if_suspected);
            continue;
        }
        reclaim(arena, first, dead);
        count += count_bits(dead);
        lowest = min_size(lowest, first);
    }
    __atomic_fetch_and(arena->summary, ~SUMMARY_UNSWEPT, __ATOMIC_RELAXED);
    if (!count) return 0;
    size_t bytes = count * arena->slot_bytes;
    arena->has_reclaimed = true;
    __atomic_add_fetch(&swept.small_bytes, bytes, __ATOMIC_RELAXED);
    shard_note_freed(arena, count, lowest);
    return bytes;
}

/* A stop may come at any point outside an arena's lock, and with it another collection. */
bool sweep_shard(size_t shard, size_t bytes, size_t arenas) {
    for (size_t freed = 0; arenas && freed < bytes;) {
        if (!LOAD(is_open)) return true;
        uintptr_t unit = summaries_find(space.base + LOAD(next_offsets[shard]), SUMMARY_UNSWEPT);
        if (!unit) return true;
        STORE(next_offsets[shard], unit + UNIT_BYTES - space.base);
        struct arena *arena =
            shard == ANY_SHARD || shard_owns(shard, unit) ? shard_lock_arena_at(unit) : NULL;
        if (!arena) continue;
        struct shard *locked = &shards[arena->shard];
        if (__atomic_load_n(&is_open, __ATOMIC_ACQUIRE) && LOAD(*arena->summary) & SUMMARY_UNSWEPT)
            freed += sweep_arena(arena);
        shard_unlock(locked);
        arenas--;
    }
    return false;
}

bool sweep_some(size_t bytes, size_t arenas) {
    ASSERT_LOCKED(&sweep_lock);
    while (dead_large_blocks) {
        struct extent *block = CONTAINER_OF(dead_large_blocks, struct extent, by_age);
        list_remove(&dead_large_blocks, dead_large_blocks);
        large_dispose(block);
    }
    if (!sweep_shard(ANY_SHARD, bytes, arenas)) return false;
    /* The last arenas may still be in other threads' hands. */
    for (size_t shard = 0; shard < shard_count; shard++) {
        lock_acquire(&shards[shard].lock);
        lock_release(&shards[shard].lock);
    }
    STORE(is_open, false);
    if (is_of_oldest) generations.has_earlier_oldest = false;
    return true;
}

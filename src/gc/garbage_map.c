#include "gc/garbage_map.h"

#include "gc/generation.h"

enum { COUNT_BITS = 16 };

size_t garbage_map_size(void) {
    size_t words_per_unit = 1 + UNIT_BYTES / MIN_ALIGNMENT / WORD_BITS;
    return sizeof(struct garbage_map) + space.span / UNIT_BYTES * words_per_unit * sizeof(uint64_t);
}

static size_t unit_number(uintptr_t address) { return (address - space.base) / UNIT_BYTES; }

static uint64_t bit_of_large(uintptr_t start) {
    return UINT64_C(1) << start % UNIT_BYTES / PAGE_BYTES;
}

static uint64_t *bits_to_write(struct garbage_map *map, uintptr_t address, size_t count) {
    uint64_t *entry = &map->words[unit_number(address)];
    if (!*entry) {
        *entry = map->word_count << COUNT_BITS | count;
        map->word_count += count;
    }
    return map->words + (*entry >> COUNT_BITS);
}

static void write_arena(struct garbage_map *map, const struct arena *arena, bool only_oldest) {
    for (size_t first = 0; first < arena->slot_count; first += WORD_BITS) {
        uint64_t dead = states_judged(arena->states + first, only_oldest);
        if (!dead) continue;
        bits_to_write(map, arena->start, words_for_bits(arena->slot_count))[first / WORD_BITS] =
            dead;
        map->bytes += (size_t)count_bits(dead) * arena->slot_bytes;
    }
}

void garbage_map_write(struct garbage_map *map, bool only_oldest) {
    map->word_count = map->unit_count = space.span / UNIT_BYTES;
    for (const struct extent *extent = extents.lowest; extent; extent = extent->above) {
        if (extent->use == EXTENT_ARENA && *summary_of_unit(extent->start) & SUMMARY_UNSWEPT)
            write_arena(map, arena_at(extent->start), only_oldest);
        if (extent->use != EXTENT_LARGE || !state_is_stale(extent->state)) continue;
        *bits_to_write(map, extent->start, 1) |= bit_of_large(extent->start);
        map->bytes += extent_size(extent);
    }
}

struct garbage_bits garbage_map_find(const struct garbage_map *map, uintptr_t address) {
    uint64_t entry =
        map && unit_number(address) < map->unit_count ? map->words[unit_number(address)] : 0;
    if (!entry) return (struct garbage_bits){0};
    return (struct garbage_bits){map->words + (entry >> COUNT_BITS), entry % (1 << COUNT_BITS)};
}

bool garbage_map_lists_large(const struct garbage_map *map, uintptr_t start) {
    return garbage_word(garbage_map_find(map, start), 0) & bit_of_large(start);
}

/* Which blocks a replica found unreachable: for each unit that has any, a bit for each slot of the
 * arena that starts there, or for each page on which a large block starts. */
#pragma once

#include "heap/space.h"

struct garbage_map {
    size_t bytes; /* of all those blocks */

    size_t unit_count, word_count;
    uint64_t words[]; /* first, for each unit, where its bits start and how many words they have */
};

struct garbage_bits {
    const uint64_t *words;
    size_t count;
};

/* The most that one can take, for the heap as it is now. */
size_t garbage_map_size(void);

/* In a stopped world, once a full collection has marked. The map starts as zero. */
void garbage_map_write(struct garbage_map *map, bool only_oldest);

/* Takes NULL for a map without garbage. */
struct garbage_bits garbage_map_find(const struct garbage_map *map, uintptr_t address);

static inline uint64_t garbage_word(struct garbage_bits bits, size_t slot) {
    return slot / WORD_BITS < bits.count ? bits.words[slot / WORD_BITS] : 0;
}

bool garbage_map_lists_large(const struct garbage_map *map, uintptr_t start);

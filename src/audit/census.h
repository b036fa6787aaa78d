/* The blocks of a stopped heap, numbered, so that a snapshot can describe them in arrays. It
 * works in every mode. Its memory, and all that census_scratch gave, lasts until census_end. */
#pragma once

#include "audit/snapshot_format.h"
#include "gc/generation.h"
#include "profile/origin.h"

/* A block's verdict is a leak_kind in the end, and one of these before. */
enum { VERDICT_UNREACHED = LEAK_KIND_COUNT, VERDICT_POINTED_AT, VERDICT_FREE };

/* An arena or a large block. Each starts at a multiple of this, and so is found from a number. */
enum { REGION_ALIGNMENT = 16 };

struct region {
    uintptr_t start;
    size_t slot_bytes;
    uint32_t first, slots;
    struct origin *origins; /* NULL outside audit mode */
    const uint8_t *states;  /* NULL in manual mode */
};

struct census {
    struct region *regions;
    uint32_t *region_of_group, *region_at_page;
    uint8_t *verdicts;
    size_t region_count, numbers, blocks;
};

INTERNAL struct census census;

struct census_block {
    uintptr_t start;
    size_t size; /* as requested, if that is known */
    uint32_t number;
    struct origin origin;
};

/* Every block starts as VERDICT_UNREACHED. Fails if memory has run out. */
bool census_begin(void);
void census_end(void);

/* Zeroed memory that costs nothing until it is touched, or NULL. */
void *census_scratch(size_t count, size_t each);

ALWAYS_INLINE struct census_block region_block(const struct region *region, size_t slot) {
    /* The other modes that keep states pad each block with a byte. */
    struct origin origin = region->origins ? region->origins[slot]
                                           : (struct origin){.rounding = region->states != NULL};
    return (struct census_block){region->start + slot * region->slot_bytes,
                                 excess_over(region->slot_bytes, origin.rounding),
                                 region->first + (uint32_t)slot, origin};
}

ALWAYS_INLINE struct census_block census_block(size_t number) {
    const struct region *region =
        &census.regions[census.region_of_group[number / REGION_ALIGNMENT]];
    return region_block(region, number - region->first);
}

/* `start` is that of an arena or a large block. */
ALWAYS_INLINE const struct region *census_region_at(uintptr_t start) {
    return &census.regions[census.region_at_page[(start - space.base) / PAGE_BYTES]];
}

ALWAYS_INLINE const struct region *census_region_of(struct block block) {
    return census_region_at(block.arena ? block.arena->start : block.start);
}

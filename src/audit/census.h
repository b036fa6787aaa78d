/* The blocks of a stopped heap, numbered, so that a snapshot can keep notes on them in arrays. It
 * works in every mode. Its memory, and all that census_scratch gave, lasts until census_end. */
#ifndef TENURE_AUDIT_CENSUS_H
#define TENURE_AUDIT_CENSUS_H

#include "audit/record.h"
#include "audit/snapshot_format.h"

/* A block's verdict is a leak_kind in the end, and one of these before. */
enum { VERDICT_UNREACHED = LEAK_KIND_COUNT, VERDICT_POINTED_AT, VERDICT_FREE };

/* An arena or a large block. Each starts at a multiple of this, and so is found from a number. */
enum { REGION_ALIGNMENT = 16 };

struct region {
    uintptr_t start;
    size_t slot_bytes;
    uint32_t first, slots;
    struct record *records; /* NULL outside audit mode */
    const uint8_t *states;  /* NULL in manual mode */
};

struct census {
    struct region *regions;
    uint32_t *region_of_group, *region_at_page;
    uint8_t *verdicts;
    size_t region_count, numbers, blocks;
};

INTERNAL struct census census;

struct block {
    uintptr_t start;
    size_t size; /* as requested, if that is known */
    uint32_t number;
    struct record record;
};

/* Every block starts as VERDICT_UNREACHED. Fails if memory has run out. */
bool census_begin(void);
void census_end(void);

/* Zeroed memory that costs nothing until it is touched, or NULL. */
void *census_scratch(size_t count, size_t each);

ALWAYS_INLINE struct block region_block(const struct region *region, size_t slot) {
    /* The other modes that keep states pad each block with a byte. */
    struct record record =
        region->records ? region->records[slot] : (struct record){.slack = region->states != NULL};
    return (struct block){region->start + slot * region->slot_bytes,
                          excess_over(region->slot_bytes, record.slack),
                          region->first + (uint32_t)slot, record};
}

ALWAYS_INLINE struct block census_block(size_t number) {
    const struct region *region =
        &census.regions[census.region_of_group[number / REGION_ALIGNMENT]];
    return region_block(region, number - region->first);
}

/* `start` is that of an arena or a large block. */
ALWAYS_INLINE const struct region *census_region_at(uintptr_t start) {
    return &census.regions[census.region_at_page[(start - space.base) / PAGE_BYTES]];
}

/* The region and slot that hold an address of the space, live or not; or NULL. */
ALWAYS_INLINE const struct region *census_locate(uintptr_t address, size_t *slot) {
    if (*space_class(address)) {
        const struct arena *arena = arena_at(address);
        *slot = arena_slot_of(arena, address);
        return *slot < arena->slot_count ? census_region_at(arena->start) : NULL;
    }
    const struct extent *block = large_find(address);
    *slot = 0;
    return block ? census_region_at(block->start) : NULL;
}

#endif

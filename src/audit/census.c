#include "audit/census.h"

#include <string.h>

#include "heap/cache_registry.h"
#include "os/area.h"

struct census census;

static size_t scratch_bytes;

void *census_scratch(size_t count, size_t each) {
    size_t end = scratch_bytes + align_up(count * each + 1, CACHE_LINE_BYTES);
    char *area = os_area_grow(AREA_SCRATCH, end);
    if (!area) return NULL;
    area += scratch_bytes;
    scratch_bytes = end;
    return area;
}

void census_end(void) {
    os_area_clear(AREA_SCRATCH);
    scratch_bytes = 0;
    census = (struct census){0};
}

static size_t slots_of(const struct extent *extent) {
    if (extent->use == EXTENT_LARGE) return 1;
    return extent->use == EXTENT_ARENA ? arena_at(extent->start)->slot_count : 0;
}

static struct region describe(struct extent *extent) {
    struct block first = block_holding(extent->start);
    const uint8_t *states = first.arena ? first.arena->states : &extent->state;
    return (struct region){.slot_bytes = first.bytes,
                           .origins = arenas_keep_origins ? origin_of(first) : NULL,
                           .states = arenas_keep_states ? states : NULL};
}

static void add_region(struct extent *extent, size_t slots) {
    struct region *region = &census.regions[census.region_count];
    *region = describe(extent);
    region->start = extent->start;
    region->first = (uint32_t)census.numbers;
    region->slots = (uint32_t)slots;
    census.region_at_page[(extent->start - space.base) / PAGE_BYTES] =
        (uint32_t)census.region_count;
    for (size_t slot = 0; slot < slots;
         slot += REGION_ALIGNMENT, census.numbers += REGION_ALIGNMENT)
        census.region_of_group[census.numbers / REGION_ALIGNMENT] = (uint32_t)census.region_count;
    census.region_count++;

    const uint64_t *free_map =
        extent->use == EXTENT_ARENA ? arena_at(extent->start)->free_map : NULL;
    for (size_t slot = 0; slot < slots; slot++) {
        bool is_live = region->states ? state_is_live(region->states[slot])
                       : free_map     ? !bits_test(free_map, slot)
                                      : !extent->is_cached;
        if (is_live) census.verdicts[region->first + slot] = VERDICT_UNREACHED;
        census.blocks += is_live;
    }
}

static void strike_out(uintptr_t address) {
    struct block block = block_holding(address);
    if (!block.start) return;
    uint8_t *verdict = &census.verdicts[census_region_of(block)->first + block.slot];
    census.blocks -= *verdict != VERDICT_FREE;
    *verdict = VERDICT_FREE;
}

/* Without states, only the caches know which of the slots that they took are blocks. */
static void strike_out_cached(void) {
    struct link *ring = cache_registry_ring();
    LIST_FOR_EACH(link, ring) {
        const struct cache *cache = CONTAINER_OF(link, struct cache, link);
        for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
            const struct bin *bin = &cache->bins[size_class];
            for (void **entry = bin->top; *entry; entry--) strike_out((uintptr_t)*entry);
            for (uintptr_t slot = bin->cursor; slot < bin->end;
                 slot += class_slot_bytes[size_class])
                strike_out(slot);
        }
    }
}

bool census_begin(void) {
    ASSERT_WORLD_STOPPED();
    size_t regions = 0, numbers = 0;
    for (const struct extent *extent = extents.lowest; extent; extent = extent->above) {
        regions += slots_of(extent) != 0;
        numbers += align_up(slots_of(extent), REGION_ALIGNMENT);
    }
    census = (struct census){
        .regions = census_scratch(regions, sizeof *census.regions),
        .region_of_group = census_scratch(numbers / REGION_ALIGNMENT, sizeof(uint32_t)),
        .region_at_page = census_scratch(space.span / PAGE_BYTES, sizeof(uint32_t)),
        .verdicts = census_scratch(numbers, 1),
    };
    if (numbers > INT32_MAX || !census.regions || !census.region_of_group ||
        !census.region_at_page || !census.verdicts)
        return false;
    memset(census.verdicts, VERDICT_FREE, numbers);
    for (struct extent *extent = extents.lowest; extent; extent = extent->above)
        if (slots_of(extent)) add_region(extent, slots_of(extent));
    if (!arenas_keep_states) strike_out_cached();
    return true;
}

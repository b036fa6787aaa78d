#include "heap/heap.h"

#include "heap/cache_registry.h"
#include "heap/huge_pages.h"
#include "heap/large_cache.h"
#include "heap/metadata.h"
#include "heap/purge.h"
#include "os/area.h"
#include "os/process.h"

#define EMPTY_BYTES_PER_SHARD (2 * MIB)

size_t heap_large_threshold;

void heap_init(void) {
    heap_large_threshold = process_options.loh_threshold;
    size_classes_init(heap_large_threshold);
    shard_count = process_options.shards ? process_options.shards
                                         : min_size(os_processor_count(), OPTIONS_MAX_SHARDS);
    arenas_keep_states = process_options.mode != MODE_MANUAL;
    arenas_keep_origins = process_options.mode == MODE_AUDIT;
    shard_reopening_sixteenths = process_options.mode == MODE_COLLECT ? 2 : 0;
    if (process_options.huge_pages) huge_pages_enable();
    cache_registry_init();
    if (process_options.mode != MODE_MANUAL) return;

    shard_empty_limit = EMPTY_BYTES_PER_SHARD;
    large_cache_enable();
    /* A key need only be unlike the program's data. */
    space.key_secret = hash_bits(space.base | 1, WORD_BITS) | UINT64_C(1) << 63;
    if (process_options.sample) return;
    __atomic_store_n(&space.fast_size_limit, heap_large_threshold, __ATOMIC_RELEASE);
}

/* Arenas start on a unit, so their slots are aligned to whatever divides the slot size. For an
 * alignment of a whole unit glibc may make a mapping, which only a large block can stand in for. */
size_t heap_class_for(size_t requested, size_t size, size_t alignment) {
    if (requested >= heap_large_threshold || alignment >= UNIT_BYTES) return 0;
    size_t size_class = size_class_of(size);
    while (class_slot_bytes[size_class] & (alignment - 1)) size_class++;
    return size_class;
}

void heap_make_room(void) {
    cache_registry_flush();
    if (shard_empty_limit) purge_all(SIZE_MAX); /* for the empty arenas and the cached blocks */
    extents_unmap_all_free();
}

bool heap_trim(size_t keep) {
    cache_registry_flush();
    return purge_all(keep) != 0;
}

struct heap_usage heap_usage(void) {
    struct heap_usage usage = {.cached_bytes = cache_registry_held_bytes()};
    usage.small_bytes = excess_over(shards_used_bytes(), usage.cached_bytes);
    for (size_t index = 0; index < shard_count; index++)
        for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
            usage.free_slots[size_class] += LOAD(shards[index].classes[size_class].free_slots);
    lock_acquire(&extents.lock);
    struct large_cache_totals cached = large_cache_totals();
    usage.cached_bytes += cached.bytes;
    usage.mapped_bytes = LOAD(space.mapped_bytes);
    usage.dirty_bytes = space_dirty_bytes();
    usage.idle_bytes = extents.idle_bytes;
    usage.large_bytes = excess_over(extents.large_bytes, cached.bytes);
    usage.large_count = excess_over(extents.large_count, cached.count);
    usage.free_extent_count = extents.free_count;
    lock_release(&extents.lock);
    usage.metadata_bytes = os_areas_mapped_bytes();
    return usage;
}

void heap_for_each_lock(void (*apply)(struct lock *)) {
    apply(&cache_registry_lock);
    apply(&purge_lock);
    for (size_t index = 0; index < shard_count; index++) apply(&shards[index].lock);
    large_cache_for_each_lock(apply);
    apply(&mapping_lock);
    apply(&extents.lock);
    apply(&metadata_growth_lock);
    apply(&metadata_lock);
}

#include "audit/rehearsal.h"

#include "audit/frames.h"
#include "audit/sampling.h"
#include "gc/collector.h"
#include "heap/heap.h"
#include "os/area.h"

/* Marks start close together, so that a short run has some, and draw apart until each comes after
 * half of the heap's size has been allocated, or this much. That keeps their cost in proportion. */
#define FIRST_INTERVAL (64 * KIB)
#define USUAL_INTERVAL (4 * MIB)

/* A thread reports its allocations in batches of up to this much. */
#define BATCH_BYTES (16 * KIB)

static THREAD_LOCAL size_t unreported;
static size_t allocated, last_mark;
static struct rehearsal_totals totals;
static size_t site_count;

static void flag_condemned(void) {
    for (struct extent *extent = extents.lowest; extent; extent = extent->above) {
        if (extent->use == EXTENT_LARGE && state_is_stale(extent->state))
            record_of_large(extent)->flags |= RECORD_WAS_UNREACHABLE;
        if (extent->use != EXTENT_ARENA) continue;
        const struct arena *arena = arena_at(extent->start);
        for (size_t slot = 0; slot < arena->slot_count; slot++)
            if (state_is_stale(arena->states[slot]))
                record_of_slot(arena, slot)->flags |= RECORD_WAS_UNREACHABLE;
    }
}

void rehearsal_charge(const struct options *options, size_t bytes) {
    unreported += max_size(bytes, MIN_ALIGNMENT);
    if (unreported < BATCH_BYTES && !options->collect_every) return;
    if (!collector_has_started()) return; /* Other constructors run before ours. */
    size_t last = LOAD(last_mark),
           now = __atomic_add_fetch(&allocated, unreported, __ATOMIC_RELAXED);
    unreported = 0;
    size_t interval = options->collect_every;
    if (!interval)
        interval =
            max_size(clamp_size(last / 4, FIRST_INTERVAL, USUAL_INTERVAL), heap_used_bytes() / 2);
    if (now - last < interval || !__atomic_compare_exchange_n(&last_mark, &last, now, false,
                                                              __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return;
    bool marked = collector_rehearse(flag_condemned);
    __atomic_add_fetch(marked ? &totals.marks : &totals.failed_marks, 1, __ATOMIC_RELAXED);
}

void rehearsal_note_freed(const struct options *options, struct record record, size_t size) {
    if (record.site == FRAME_OWN) return;
    lock_acquire(&sites_lock);
    totals.hidden.bytes += size;
    totals.hidden.blocks++;
    struct hidden_site *sites = os_area_grow(AREA_HIDDEN_SITES, (record.site + 1) * sizeof *sites);
    if (sites && !(options->sample && record.site == NO_FRAME)) {
        uint64_t weight = sampling_weight(options->sample, size);
        sites[record.site].weighed.bytes += weight * size;
        sites[record.site].weighed.blocks += weight;
        sites[record.site].allocator = record.allocator;
        site_count = max_size(site_count, (size_t)record.site + 1);
    }
    lock_release(&sites_lock);
}

struct rehearsal_totals rehearsal_totals(void) {
    return totals;
}

const struct hidden_site *rehearsal_sites(size_t *count) {
    *count = site_count;
    return os_area_start(AREA_HIDDEN_SITES);
}

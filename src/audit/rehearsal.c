#include "audit/rehearsal.h"

#include "gc/gc.h"
#include "heap/heap.h"
#include "os/area.h"
#include "os/process.h"
#include "profile/frames.h"
#include "profile/sampling.h"
#include "world/pause.h"

/* Marks start close together, so that a short run has some, and draw apart until each comes after
 * half of the heap's size has been allocated, or this much. That keeps their cost in proportion. */
#define FIRST_INTERVAL (64 * KIB)
#define USUAL_INTERVAL (4 * MIB)

/* A thread reports its allocations in batches of up to this much. */
#define BATCH_BYTES (16 * KIB)

static THREAD_LOCAL size_t unreported;
static size_t allocated, last_mark;
struct rehearsals rehearsals;

static void flag_condemned(void) {
    for (struct extent *extent = extents.lowest; extent; extent = extent->above) {
        if (extent->use == EXTENT_LARGE && state_is_stale(extent->state))
            origin_of(block_of_large(extent))->flags |= ORIGIN_WAS_UNREACHABLE;
        if (extent->use != EXTENT_ARENA) continue;
        struct arena *arena = arena_at(extent->start);
        for (size_t slot = 0; slot < arena->slot_count; slot++)
            if (state_is_stale(arena->states[slot]))
                origin_of(block_of_slot(arena, slot))->flags |= ORIGIN_WAS_UNREACHABLE;
    }
}

void rehearsal_charge(size_t bytes) {
    unreported += max_size(bytes, MIN_ALIGNMENT);
    if (unreported < BATCH_BYTES && !process_options.collect_every) return;
    if (!pause_is_enabled()) return; /* Other constructors run before ours. */
    size_t last = LOAD(last_mark),
           now = __atomic_add_fetch(&allocated, unreported, __ATOMIC_RELAXED);
    unreported = 0;
    size_t interval = process_options.collect_every;
    if (!interval)
        interval =
            max_size(clamp_size(last / 4, FIRST_INTERVAL, USUAL_INTERVAL), heap_used_bytes() / 2);
    if (now - last < interval || !__atomic_compare_exchange_n(&last_mark, &last, now, false,
                                                              __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return;
    bool marked = gc_rehearse(flag_condemned);
    __atomic_add_fetch(marked ? &rehearsals.marks : &rehearsals.failed_marks, 1, __ATOMIC_RELAXED);
}

void rehearsal_note_freed(struct origin origin, size_t size) {
    if (origin.site == FRAME_OWN) return;
    lock_acquire(&sites_lock);
    rehearsals.hidden.bytes += size;
    rehearsals.hidden.blocks++;
    struct hidden_site *sites = os_area_grow(AREA_HIDDEN_SITES, (origin.site + 1) * sizeof *sites);
    if (sites && !(process_options.sample && origin.site == NO_FRAME)) {
        uint64_t weight = sampling_weight(process_options.sample, size);
        sites[origin.site].weighed.bytes += weight * size;
        sites[origin.site].weighed.blocks += weight;
        sites[origin.site].allocator = origin.allocator;
        rehearsals.sites = sites;
        rehearsals.site_count = max_size(rehearsals.site_count, (size_t)origin.site + 1);
    }
    lock_release(&sites_lock);
}

#include "gc/collection.h"

#include <string.h>

#include "gc/mark_phase.h"
#include "gc/mark_roots.h"
#include "gc/probation.h"
#include "gc/sweep.h"
#include "gc/verify.h"
#include "heap/heap.h"
#include "os/kernel_held.h"
#include "os/process.h"
#include "os/tracking.h"
#include "world/pause.h"

void (*collection_after_marking)(const struct collection *collection);
void (*collection_after_resuming)(void);

static void mark_and_start_sweep(void *argument) {
    struct collection *collection = argument;
    struct roots *roots = &collection->roots;
    if ((collection->failure = roots->unseen)) return;
    if (collection->checks_sockets && (collection->failure = os_kernel_check_sockets())) return;
    if (!collection->rehearsal)
        collection->reading = ceiling_read(collection->generation == OLDEST);
    bool tracking = collection->tracking && os_tracking_prepare();
    if (process_options.verify) {
        heap_verify();
        verify_states();
    }

    generations_condemn(collection->generation);
    collection->condemned = true;
    mark_begin();
    collection->failure = mark_from_roots(roots, tracking);
    size_t scanned_bytes = mark_finish().scanned_bytes;
    if (!collection->failure) collection->failure = os_pages_take_faults();
    if (process_options.verify && tracking && !collection->failure &&
        collection->generation < OLDEST)
        verify_young_mark(roots);
    if (collection_after_marking) collection_after_marking(collection);
    struct mark_totals totals = mark_finish();
    collection->tracing_time = totals.tracing_time;

    if (collection->rehearsal && !collection->failure) collection->rehearsal();
    collection->outcome = (struct outcome){.generation = collection->generation,
                                           .scanned_bytes = scanned_bytes,
                                           .mapping_count = roots->mappings.count,
                                           .descriptor_count = roots->descriptor_count,
                                           .thread_count = roots->world.count};
    memcpy(collection->outcome.marked_bytes, totals.marked_bytes, sizeof totals.marked_bytes);
    if (collection->failure || collection->rehearsal)
        sweep_spare_all(false);
    else if (!probation_allows_reclaiming(collection))
        sweep_spare_all(collection->outcome.suspect_bytes != 0);
    else
        sweep_begin();
}

static void stop_and_mark(const ucontext_t *caller, void *argument) {
    struct collection *collection = argument;
    const char *failure =
        roots_examine(caller, &collection->roots, mark_and_start_sweep, collection);
    if (failure) collection->failure = failure;
}

void collection_run(struct collection *collection) {
    pause_run(stop_and_mark, collection);
    if (LOAD(collection_after_resuming)) LOAD(collection_after_resuming)();
}

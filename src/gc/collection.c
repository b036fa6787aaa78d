#include "gc/collection.h"

#include <string.h>

#include "gc/background.h"
#include "gc/mark_phase.h"
#include "gc/mark_roots.h"
#include "gc/probation.h"
#include "gc/sweep.h"
#include "gc/verify.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "os/kernel_held.h"
#include "os/process.h"
#include "os/tracking.h"
#include "world/pause.h"

void (*collection_after_marking)(const struct collection *collection);
void (*collection_after_resuming)(void);

static void condemn_and_mark(struct collection *collection) {
    struct roots *roots = &collection->roots;
    generations_condemn(collection->generation);
    collection->condemned = true;
    mark_begin(collection->allowance, collection->is_in_replica);
    collection->failure =
        mark_from_roots(roots, collection->tracking && !collection->is_in_replica);
    struct mark_totals totals = mark_finish();
    if (!collection->failure) collection->failure = os_pages_take_faults();
    collection->outcome = (struct outcome){.generation = collection->generation,
                                           .scanned_bytes = totals.scanned_bytes,
                                           .mapping_count = roots->mappings.count,
                                           .descriptor_count = roots->descriptors.count,
                                           .thread_count = roots->world.count,
                                           .is_tracked = collection->tracking,
                                           .allowance_used = totals.allowance_used,
                                           .is_overdue = totals.is_overdue};
    memcpy(collection->outcome.marked_bytes, totals.marked_bytes, sizeof totals.marked_bytes);
}

static void leave_to_replica(struct collection *collection) {
    collection->is_in_background = true;
    if (collection->background == BACKGROUND_BESIDE_YOUNG) {
        generations_renew_oldest();
        return;
    }
    generations_condemn(OLDEST);
    generations_reprieve();
}

static void check_replica(const struct collection *collection) {
    const struct garbage_map *map;
    while (!background_is_over(&(struct outcome){0}, &map)) os_sleep(MILLISECOND / 10);
    if (map && !collection->failure) verify_garbage_map(map);
    background_discard();
}

static void finish_in_pause(struct collection *collection) {
    if (process_options.verify && collection->tracking && !collection->failure &&
        collection->generation < OLDEST)
        verify_young_mark(&collection->roots);
    if (collection_after_marking) collection_after_marking(collection);
    struct mark_totals totals = mark_finish();
    collection->tracing_time = totals.tracing_time;
    memcpy(collection->outcome.marked_bytes, totals.marked_bytes, sizeof totals.marked_bytes);

    if (collection->rehearsal && !collection->failure) collection->rehearsal();
    if (totals.is_overdue) {
        generations_reprieve();
        sweep_begin_by_map(NULL, false, GARBAGE_SPARED);
    } else if (collection->failure || collection->rehearsal) {
        sweep_begin(GARBAGE_SPARED);
    } else {
        sweep_begin(probation_judge(collection, NULL));
    }
}

static bool wants_replica(const struct collection *collection) {
    bool is_threaded = collection->roots.world.count > 1 || process_options.verify;
    return collection->background >= (is_threaded ? BACKGROUND_IF_THREADED : BACKGROUND);
}

static void mark_and_start_sweep(void *argument) {
    struct collection *collection = argument;
    if ((collection->failure = collection->roots.unseen)) return;
    if (collection->checks_sockets && (collection->failure = os_kernel_check_sockets())) return;
    if (!collection->rehearsal)
        collection->reading = ceiling_read(collection->generation == OLDEST);
    collection->tracking = collection->tracking && os_tracking_prepare();
    if (process_options.verify) {
        heap_verify();
        verify_states();
    }

    if (!background_is_at_hand()) collection->allowance = 0;
    bool has_replica = wants_replica(collection) && background_start(collection, condemn_and_mark);
    if (collection->failure) return;
    if (has_replica && !process_options.verify) {
        leave_to_replica(collection);
        return;
    }
    condemn_and_mark(collection);
    if (has_replica) check_replica(collection);
    finish_in_pause(collection);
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

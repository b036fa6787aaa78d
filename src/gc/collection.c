#include "gc/collection.h"

#include <string.h>

#include "gc/finalizers.h"
#include "gc/kernel_roots.h"
#include "gc/mark.h"
#include "gc/sweep.h"
#include "gc/verify.h"
#include "heap/heap.h"
#include "os/pause.h"
#include "os/tracking.h"

static struct collection *running;

static void mark_and_start_sweep(struct collection *collection, const struct roots *roots) {
    if (collection->verifying) {
        heap_verify();
        verify_states();
    }
    generations_condemn(collection->generation);
    collection->condemned = true;

    mark_begin();
    collection->failure = roots_mark(roots);
    struct mark_totals totals = mark_finish();
    if (collection->verifying && !collection->failure && collection->generation < OLDEST)
        verify_young_mark(roots);
    if (!collection->failure && watches.records) {
        finalizers_find_dead();
        totals = mark_finish();
    }
    /* An unreadable page may hold a pointer to an object, or be in the way of moving one. */
    if (collection->generation == OLDEST)
        move_objects(collection->failure || totals.met_fault ? MOVE_NOTHING : collection->moving,
                     &roots->mappings);
    kernel_roots_tidy();
    if (collection->rehearsal && !collection->failure) collection->rehearsal();
    sweep_begin(!collection->failure && !collection->rehearsal);

    collection->outcome = (struct outcome){.generation = collection->generation,
                                           .scanned_bytes = totals.scanned_bytes,
                                           .mapping_count = roots->mappings.count,
                                           .thread_count = roots->world.count};
    memcpy(collection->outcome.marked_bytes, totals.marked_bytes, sizeof totals.marked_bytes);
}

static void pause_and_mark(const ucontext_t *caller) {
    struct collection *collection = running;
    struct roots roots = {0};
    if ((collection->failure = os_world_stop(caller, &roots.world))) return;

    os_pages_prepare();
    roots.tracking = collection->tracking && os_tracking_prepare();
    collection->failure = os_mappings_read(&roots.mappings);
    if (!collection->failure && !os_faults_catch())
        collection->failure = "cannot install a fault handler";
    if (!collection->failure) {
        mark_and_start_sweep(collection, &roots);
        os_faults_restore();
    }
    os_world_resume();
}

void collection_run(struct collection *collection) {
    running = collection;
    os_pause_run(pause_and_mark);
    finalizers_announce();
}

#include "runtime/jobs.h"

#include "gc/collection.h"
#include "merge/merge.h"
#include "objects/finalizers.h"
#include "os/clock.h"
#include "runtime/inspect.h"
#include "runtime/runtime.h"
#include "runtime/service.h"

/* After this many the service thread sees to its other jobs. */
enum { FINALIZERS_PER_TURN = 4096 };

/* Between two steps of merging, so that the program runs for about half of the time. */
#define BREATH (5 * MILLISECOND)

static PER_PROCESS bool finalizers_are_served;

static int run_finalizers(void) {
    size_t count = 0;
    while (count < FINALIZERS_PER_TURN && service_is_this_thread() && finalizers_run_one()) count++;
    if (count == FINALIZERS_PER_TURN) service_wake();
    return -1;
}

static void wake_for_finalizers(void) {
    if (finalizers_are_due()) service_wake();
}

bool jobs_start_finalizers(void) {
    if (LOAD(finalizers_are_served) && service_thread_id()) return true;
    STORE(collection_after_resuming, wake_for_finalizers);
    STORE(finalizers_are_served, service_add(run_finalizers));
    return LOAD(finalizers_are_served);
}

static int merge_some(void) {
    if (merge_tick()) {
        os_wait(&(uint32_t){0}, 0, BREATH);
        service_wake();
    }
    return -1;
}

bool jobs_start(void) {
    if (process_options.mode == MODE_AUDIT && !runtime_is_audited_process()) return true;
    if (process_options.inspect) inspect_start();
    if (collection_after_resuming == wake_for_finalizers) jobs_start_finalizers();
    return !process_options.compact || service_add(merge_some);
}

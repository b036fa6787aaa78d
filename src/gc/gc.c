#include "gc/gc.h"

#include "gc/mark_phase.h"
#include "gc/sweep.h"
#include "heap/purge.h"
#include "os/area.h"
#include "os/clock.h"
#include "os/filter.h"
#include "os/kinds.h"
#include "os/process.h"
#include "os/tracking.h"
#include "world/pause.h"

static bool tracking; /* under the pause lock */

bool gc_prepare(void) {
    tracking = process_options.write_tracking && process_options.mode == MODE_COLLECT;
    if (tracking) os_tracking_prepare();
    cycle_prepare();
    return mark_prepare();
}

static void forget_tracking(void) {
    tracking = false;
    os_tracking_forget();
}

/* The argument has the generation, the reason and the use of a replica. */
static enum gc_result collect(struct collection collection, size_t coming_bytes) {
    if (!pause_begin(PAUSE_WAIT_FOR_EVER)) {
        if (LOAD(os_filter_bars_pauses)) cycle_skip(OS_FILTER_OBSTACLE);
        return GC_FAILED;
    }
    /* A device writes to pinned pages without lifting their protection, and may outlast its
     * descriptor. */
    if (tracking && os_unknown_kinds_met()) forget_tracking();
    collection.tracking = tracking;
    bool is_planned = cycle_plan(&collection, coming_bytes);
    if (is_planned) {
        uint64_t start = os_now(), thread_start = os_thread_time();
        collection_run(&collection);
        collection.outcome.pause = os_now() - start;
        cycle_note_pause(&collection, os_thread_time() - thread_start, coming_bytes);
    }
    pause_lock_release();
    if (!is_planned || collection.failure) return GC_FAILED;
    return collection.is_in_background ? GC_UNDER_WAY : GC_DONE;
}

static void stop_if_pointers_are_hidden(void) {
    if (LOAD(swept.met_freed_garbage) && !cycle_has_stopped_reclaiming() &&
        gc_stop_reclaiming(GC_FREED_UNREACHABLE))
        os_warn("the program freed a block that the collector had found unreachable, so it hides "
                "pointers; reclaiming stops");
}

size_t gc_poll(size_t allocated_bytes) {
    if (!pause_is_enabled()) return 0;
    allocated_bytes = min_size(allocated_bytes, OS_HEAP_ROOM);
    struct poll_result poll = cycle_poll(allocated_bytes);
    stop_if_pointers_are_hidden();
    enum collection_reason reason = poll.is_forced ? FOR_INTERVAL : FOR_BUDGET;
    if (poll.is_forced || poll.is_due)
        collect((struct collection){0, reason, .background = BACKGROUND}, 0);
    if (poll.may_try && ceiling_is_reached(allocated_bytes))
        collect((struct collection){.generation = OLDEST, FOR_LIMIT}, allocated_bytes);
    purge_by_clock(os_now());
    size_t every = process_options.collect_every;
    return every ? min_size(every / 8, POLL_BYTES) : POLL_BYTES;
}

/* It waits for replicas without the pause lock, which fork needs. */
bool gc_collect(unsigned generation, enum collection_reason reason) {
    size_t first = cycle_next_serial();
    enum background_use use = reason == FOR_REQUEST ? BACKGROUND_IF_THREADED : NO_BACKGROUND;
    enum gc_result result;
    do {
        if (reason == FOR_REQUEST) cycle_await_map(SIZE_MAX);
        result = collect((struct collection){generation, reason, .background = use}, 0);
        if (result == GC_UNDER_WAY) cycle_await_map(SIZE_MAX);
        cycle_finish_sweep();
    } while (result == GC_UNDER_WAY && !cycle_was_thorough_from(first));
    purge_if_due(SIZE_MAX);
    return result != GC_FAILED;
}

enum gc_result gc_collect_step(struct gc_request *request) {
    if (!request->serial) request->serial = cycle_next_serial();
    bool is_busy = cycle_take_step();
    if (!cycle_was_thorough_from(request->serial)) {
        struct collection wanted = {OLDEST, FOR_REQUEST, .background = BACKGROUND};
        enum gc_result result = is_busy ? GC_UNDER_WAY : collect(wanted, 0);
        if (result != GC_DONE) return result;
        cycle_finish_sweep();
    }
    purge_if_due(SIZE_MAX);
    return GC_DONE;
}

bool gc_rehearse(void (*see_condemned)(void)) {
    if (!pause_begin(PAUSE_WAIT_FOR_EVER)) return false;
    struct collection collection = {.generation = OLDEST, .rehearsal = see_condemned};
    cycle_finish_sweep();
    collection_run(&collection);
    pause_lock_release();
    return !collection.failure;
}

bool gc_stop_reclaiming(const char *why) {
    pause_lock_acquire();
    bool is_news = cycle_stop_reclaiming(why);
    pause_lock_release();
    return is_news;
}

void gc_stop_tracking(void) {
    pause_lock_acquire();
    forget_tracking();
    pause_lock_release();
}

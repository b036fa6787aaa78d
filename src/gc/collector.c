#include "gc/collector.h"

#include <errno.h>

#include "gc/collection.h"
#include "gc/kernel_roots.h"
#include "gc/log.h"
#include "gc/mark.h"
#include "gc/remembered.h"
#include "gc/sweep.h"
#include "heap/heap.h"
#include "heap/purge.h"
#include "os/area.h"
#include "os/clock.h"
#include "os/message.h"
#include "os/pause.h"
#include "os/proc.h"
#include "os/process.h"
#include "os/tracking.h"
#include "os/unwinder.h"
#include "os/world.h"

/* Often enough to hold a budget closely, and rarely enough that the lock costs nothing. */
#define POLL_BYTES (128 * KIB)

/* The sweep frees this many times what is allocated, so it ends early in the cycle. It visits only
 * so many arenas for each poll's worth, in case they hold little garbage. */
enum { SWEEP_PACE = 4, ARENAS_PER_POLL = 256 };

struct lock collector_lock;

static const struct options *options; /* NULL until the collector can run */
static bool tracking, stopped_reclaiming, has_said_why;
static struct budget budget;
static struct collector_totals totals;
static size_t allocated_ever, allocated_since_forced;

/* The collection whose sweep is under way. */
static struct {
    bool sweeping;
    struct collection collection;
    const char *reason;
    size_t reclaimed_before;
} latest;

static void open_descriptors(void) {
    os_pages_prepare();
    if (tracking) os_tracking_prepare();
}

/* Whatever a collection needs is mapped now: it will be needed most when memory has run out. */
static bool map_working_memory(size_t markers) {
    return os_identity_claim() && mark_prepare(markers) && kernel_roots_prepare() &&
           os_area_grow(AREA_THREADS, 1) && os_area_grow(AREA_MAPPINGS, 1) &&
           os_area_grow(AREA_FILE_TEXT, 128 * KIB);
}

static void say_why_once(const char *reason) {
    if (!has_said_why) os_warn("reclaiming nothing: %s", reason);
    has_said_why = true;
}

void collector_start(const struct options *chosen) {
    if (chosen->mode != MODE_MANUAL) os_unwinder_load();
    lock_acquire_stoppable(&collector_lock);
    if (map_working_memory(chosen->markers)) {
        tracking = chosen->write_tracking && chosen->mode == MODE_COLLECT;
        open_descriptors();
        log_open(chosen->log);
        budget_init(&budget);
        if (chosen->verify) remembered_be_strict();
        __atomic_store_n(&options, chosen, __ATOMIC_RELEASE);
    } else {
        say_why_once("no memory for the collector");
    }
    lock_release_stoppable(&collector_lock);
}

bool collector_has_started(void) { return LOAD(options); }

/* The inherited descriptors act on the parent. The page map is opened again at once, because a
 * child that goes on to call setuid could not do it later. */
void collector_after_fork(void) {
    if (!options) return;
    os_identity_claim();
    os_world_after_fork();
    os_tracking_forget();
    os_pages_forget();
    os_proc_forget();
    os_pages_prepare();
    log_reopen();
    latest.reason = NULL; /* The parent logs that collection. */
}

static struct heap_size heap_size(void) {
    return (struct heap_size){shards_used_bytes(), LOAD(extents.large_bytes), swept.small_bytes,
                              allocated_ever};
}

static size_t reclaimed_bytes(void) { return swept.small_bytes + swept.large_bytes; }

static void conclude(void) {
    struct outcome *outcome = &latest.collection.outcome;
    outcome->reclaimed_bytes = reclaimed_bytes() - latest.reclaimed_before;
    budget_note_outcome(&budget, heap_size(), outcome);
    purge_keep_for_collector(budget.headroom);
    if (!latest.reason) return;
    const size_t *count = totals.collections;
    log_line("collection=%zu generation=%d reason=%s pause_us=%zu promoted=%zu reclaimed=%zu "
             "live=%zu scanned=%zu",
             count[0] + count[1] + count[OLDEST], (int)outcome->generation, latest.reason,
             outcome->pause / MICROSECOND, outcome->marked_bytes[0] + outcome->marked_bytes[1],
             outcome->reclaimed_bytes, heap_used_bytes(), outcome->scanned_bytes);
}

static void sweep(size_t bytes, size_t arenas) {
    if (!latest.sweeping || !sweep_some(bytes, arenas)) return;
    latest.sweeping = false;
    if (!latest.collection.failure) conclude();
    purge_if_due();
}

static void finish_sweep(void) { sweep(SIZE_MAX, SIZE_MAX); }

static bool skip(void) {
    totals.skipped++;
    budget_note_skipped(&budget, heap_size());
    return false;
}

static bool get_ready_to_pause(void) {
    enum os_identity identity = os_identity();
    if (identity == OS_BORROWER) return false;
    if (identity == OS_FORKED) collector_after_fork();
    finish_sweep();
    return true;
}

static bool collect(unsigned generation, const char *reason, enum move_policy moving) {
    if (!get_ready_to_pause()) return false;
    if (stopped_reclaiming) return skip();

    int program_errno = errno;
    uint64_t start = os_now();
    latest.collection = (struct collection){.generation = generation,
                                            .tracking = tracking,
                                            .verifying = options->verify,
                                            .moving = moving};
    latest.reason = reason;
    latest.reclaimed_before = reclaimed_bytes();
    budget_note_start(&budget, heap_size());
    collection_run(&latest.collection);
    latest.collection.outcome.pause = os_now() - start;
    latest.sweeping = latest.collection.condemned;
    totals.pause_nanoseconds += latest.collection.outcome.pause;
    errno = program_errno;

    if (!latest.collection.failure) {
        totals.collections[generation]++;
        return true;
    }
    finish_sweep();
    say_why_once(latest.collection.failure);
    return skip();
}

/* A signal handler of the program's that allocates must not come back in for the lock. */
static void enter(void) {
    lock_acquire_stoppable(&collector_lock);
    os_critical_enter();
}

static void leave(void) {
    lock_release_stoppable(&collector_lock);
    os_critical_leave();
    os_pause_unmask();
}

size_t collector_poll_interval(void) {
    const struct options *chosen = __atomic_load_n(&options, __ATOMIC_ACQUIRE);
    if (!chosen) return 0;
    return chosen->collect_every ? min_size(chosen->collect_every / 8, POLL_BYTES) : POLL_BYTES;
}

void collector_poll(size_t allocated_bytes) {
    /* The lock's holder may be waiting for a vfork parent, which is waiting for this thread. */
    if (!LOAD(options) || (LOAD(collector_lock.state) && os_identity() == OS_BORROWER)) return;
    enter();
    allocated_bytes = min_size(allocated_bytes, OS_HEAP_ROOM);
    sweep(SWEEP_PACE * max_size(allocated_bytes, POLL_BYTES),
          ARENAS_PER_POLL * (1 + allocated_bytes / POLL_BYTES));
    allocated_ever += allocated_bytes;
    int due = latest.sweeping ? NOTHING_DUE : budget_due(&budget, heap_size());
    allocated_since_forced += allocated_bytes;
    if (options->collect_every && allocated_since_forced >= options->collect_every) {
        allocated_since_forced %= options->collect_every;
        collect(due == OLDEST ? OLDEST : budget_forced_generation(&budget), "collect_every",
                MOVE_IF_SPARSE);
    } else if (due != NOTHING_DUE && collect((unsigned)due, "budget", MOVE_IF_SPARSE)) {
        sweep(SWEEP_PACE * POLL_BYTES, ARENAS_PER_POLL);
    }
    leave();
}

bool collector_collect(unsigned generation, const char *reason, enum move_policy moving) {
    if (!LOAD(options)) return false;
    enter();
    bool collected = collect(generation, reason, moving);
    finish_sweep();
    leave();
    return collected;
}

bool collector_rehearse(void (*see_condemned)(void)) {
    if (!LOAD(options)) return false;
    int program_errno = errno;
    struct collection collection = {
        .generation = OLDEST, .verifying = options->verify, .rehearsal = see_condemned};
    enter();
    if (get_ready_to_pause()) collection_run(&collection);
    if (collection.condemned) sweep_some(SIZE_MAX, SIZE_MAX);
    leave();
    errno = program_errno;
    return collection.condemned && !collection.failure;
}

bool collector_pause(void (*work)(const ucontext_t *caller), uint64_t patience) {
    if (!LOAD(options) || !lock_acquire_within(&collector_lock, patience)) return false;
    os_critical_enter();
    bool is_ready = get_ready_to_pause();
    if (is_ready) os_pause_run(work);
    leave();
    return is_ready;
}

bool collector_stop_reclaiming(void) {
    enter();
    bool is_news = !stopped_reclaiming;
    STORE(stopped_reclaiming, true);
    sweep_spare_the_rest();
    finish_sweep();
    leave();
    return is_news;
}

bool collector_has_stopped_reclaiming(void) { return LOAD(stopped_reclaiming); }

void collector_stop_tracking(void) {
    enter();
    tracking = false;
    os_tracking_forget();
    leave();
}

struct collector_totals collector_totals(void) {
    enter();
    finish_sweep();
    struct collector_totals result = totals;
    result.reclaimed_bytes = reclaimed_bytes();
    result.moves = move_totals;
    result.compaction = compactor_totals();
    leave();
    return result;
}

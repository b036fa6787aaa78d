#include "gc/gc.h"

#include "gc/mark_phase.h"
#include "gc/sweep.h"
#include "heap/heap.h"
#include "heap/purge.h"
#include "os/area.h"
#include "os/blame.h"
#include "os/clock.h"
#include "os/filter.h"
#include "os/kinds.h"
#include "os/log.h"
#include "os/process.h"
#include "os/tracking.h"
#include "world/pause.h"

/* Often enough to hold a budget closely, and rarely enough that the lock costs nothing. */
#define POLL_BYTES (128 * KIB)

/* The sweep frees this many times what is allocated, so it ends early in the cycle. It visits only
 * so many arenas for each poll's worth, in case they hold little garbage. */
enum { SWEEP_PACE = 4, ARENAS_PER_POLL = 256 };

/* A reason that tends to pass is given only once it has lasted for this much allocation. */
#define QUIET_BYTES (64 * MIB)

/* Under the pause lock. */
static bool tracking, has_met_passing_obstacle;
static const char *stopped_reclaiming; /* why */

/* Under the sweep lock. */
static struct budget budget;
static struct gc_totals totals;
static size_t allocated_ever, allocated_since_forced;
static bool is_sweeping, has_said_why;
static uint64_t rest_end; /* see budget_rest; 0 if there is none */
static struct budget budget_before_latest;
/* While collections meet obstacles that tend to pass. The first two are values of allocated_ever.
 */
static struct retry {
    size_t first_try, next_try;
    uint64_t rest_end;
} retry;
static struct collection latest;
static size_t reclaimed_before_latest;
static PER_PROCESS bool owes_log_line;

bool gc_prepare(void) {
    tracking = process_options.write_tracking && process_options.mode == MODE_COLLECT;
    if (tracking) os_tracking_prepare();
    lock_acquire(&sweep_lock);
    budget_init(&budget);
    lock_release(&sweep_lock);
    return mark_prepare(process_options.markers);
}

static struct heap_size heap_size(void) {
    return (struct heap_size){shards_used_bytes(), LOAD(extents.large_bytes), swept.small_bytes,
                              allocated_ever};
}

static size_t reclaimed_bytes(void) { return swept.small_bytes + swept.large_bytes; }

static void conclude(void) {
    static const char reasons[][sizeof "collect_every"] = {
        [FOR_BUDGET] = "budget",         [FOR_LIMIT] = "memory_limit",
        [FOR_REQUEST] = "request",       [FOR_INTERVAL] = "collect_every",
        [FOR_EXHAUSTION] = "exhaustion", [FOR_COMPACTION] = "compact"};
    struct outcome *outcome = &latest.outcome;
    outcome->reclaimed_bytes = reclaimed_bytes() - reclaimed_before_latest;
    budget_note_outcome(&budget, heap_size(), outcome);
    purge_keep_for_gc(max_size(budget.headroom, rest_end ? outcome->reclaimed_bytes : 0));
    ceiling_set(latest.reading);
    if (!owes_log_line) return;

    const size_t *count = totals.collections;
    log_line("collection=%zu generation=%d reason=%s pause_us=%zu promoted=%zu reclaimed=%zu "
             "live=%zu scanned=%zu",
             count[0] + count[1] + count[OLDEST], (int)outcome->generation, reasons[latest.reason],
             outcome->pause / MICROSECOND, outcome->marked_bytes[0] + outcome->marked_bytes[1],
             outcome->reclaimed_bytes, heap_used_bytes(), outcome->scanned_bytes);
}

static void sweep(size_t bytes, size_t arenas) {
    if (!is_sweeping || !sweep_some(bytes, arenas)) return;
    STORE(is_sweeping, false);
    if (!latest.failure) conclude();
}

void gc_finish_sweep(void) {
    if (!LOAD(is_sweeping)) return;
    lock_acquire(&sweep_lock);
    sweep(SIZE_MAX, SIZE_MAX);
    lock_release(&sweep_lock);
}

static void skip(void) {
    totals.skipped++;
    ceiling_remove();
    budget_note_skipped(&budget, heap_size());
}

static void say_why(const char *why) {
    if (!has_said_why) os_warn_of_loss("reclaiming nothing", why);
    has_said_why = true;
}

static void skip_because(const char *why) {
    say_why(why);
    skip();
}

/* 0 if there is to be no rest. The time that verifying takes is no reason for one. */
static uint64_t end_of_rest(const struct outcome *outcome, uint64_t untraced) {
    uint64_t rest = process_options.verify ? 0 : budget_rest(outcome, untraced);
    return rest ? os_now() + rest : 0;
}

/* A busy server that talks to itself is clear only now and then, so the collection stays due. */
static void postpone(uint64_t cost) {
    totals.skipped++;
    has_met_passing_obstacle = true;
    budget = budget_before_latest;
    if (!retry.next_try) retry.first_try = allocated_ever;
    size_t waited = allocated_ever - retry.first_try;
    retry.next_try = allocated_ever + budget_retry_gap(waited);
    retry.rest_end = end_of_rest(&(struct outcome){0}, cost);
    bool is_automatic =
        latest.reason == FOR_BUDGET || latest.reason == FOR_LIMIT || latest.reason == FOR_INTERVAL;
    if (!is_automatic || waited >= QUIET_BYTES) say_why(latest.failure);
}

static bool awaits_retry(void) {
    return allocated_ever < retry.next_try || (retry.rest_end && os_now() < retry.rest_end);
}

/* `cost` is the processor time that it took. */
static void note_pause_over(const struct collection *collection, uint64_t cost) {
    latest = *collection;
    owes_log_line = true;
    STORE(is_sweeping, latest.condemned);
    totals.pause_nanoseconds += latest.outcome.pause;
    totals.longest_pause_nanoseconds =
        max_size(totals.longest_pause_nanoseconds, latest.outcome.pause);
    totals.collections[latest.generation] += !latest.failure;
    bool will_pass = latest.failure && os_unseen_will_pass(latest.failure);
    if (!will_pass) retry = (struct retry){0};
    if (!latest.failure) return;
    sweep(SIZE_MAX, SIZE_MAX);
    if (will_pass)
        postpone(cost);
    else
        skip_because(latest.failure);
}

static int due_generation(void) {
    int due = is_sweeping || awaits_retry() ? NOTHING_DUE : budget_due(&budget, heap_size());
    bool is_resting = due != NOTHING_DUE && rest_end &&
                      budget_may_rest(&budget, heap_size(), reclaimed_bytes()) &&
                      os_now() < rest_end;
    return is_resting ? NOTHING_DUE : due;
}

/* Another thread may have collected while this one waited, so the budget is asked again. */
static bool plan(struct collection *collection, size_t coming_bytes) {
    if (collection->reason == FOR_LIMIT && (awaits_retry() || !ceiling_is_reached(coming_bytes)))
        return false;
    int due = due_generation();
    if (collection->reason == FOR_BUDGET && due == NOTHING_DUE) return false;
    if (collection->reason == FOR_BUDGET) collection->generation = (unsigned)due;
    if (collection->reason == FOR_INTERVAL)
        collection->generation = due == OLDEST ? OLDEST : budget_forced_generation(&budget);
    sweep(SIZE_MAX, SIZE_MAX);
    if (stopped_reclaiming) {
        skip();
        return false;
    }
    reclaimed_before_latest = reclaimed_bytes();
    budget_before_latest = budget;
    budget_note_start(&budget, heap_size());
    return true;
}

static bool begin_pause(void) {
    if (pause_begin(PAUSE_WAIT_FOR_EVER)) return true;
    if (!LOAD(os_filter_bars_pauses)) return false;
    lock_acquire(&sweep_lock);
    skip_because(OS_FILTER_OBSTACLE);
    lock_release(&sweep_lock);
    return false;
}

/* Other threads that have reached the ceiling wait for this at the pause lock. */
static void get_under_limit(size_t coming_bytes) {
    sweep(SIZE_MAX, SIZE_MAX);
    heap_trim(0);
    ceiling_set_after_trim(latest.reading, coming_bytes);
}

static bool collect(unsigned generation, enum collection_reason reason, size_t coming_bytes) {
    if (!begin_pause()) return false;
    /* A device writes to pinned pages without lifting their protection, and may outlast its
     * descriptor. */
    if (tracking && os_unknown_kinds_met()) {
        tracking = false;
        os_tracking_forget();
    }
    struct collection collection = {generation, reason, .tracking = tracking,
                                    .checks_sockets = has_met_passing_obstacle};
    lock_acquire(&sweep_lock);
    bool is_planned = plan(&collection, coming_bytes);
    lock_release(&sweep_lock);
    if (is_planned) {
        uint64_t start = os_now(), thread_start = os_thread_time();
        collection_run(&collection);
        collection.outcome.pause = os_now() - start;
        uint64_t cost = os_thread_time() - thread_start;
        lock_acquire(&sweep_lock);
        rest_end = end_of_rest(&collection.outcome, cost - collection.tracing_time);
        note_pause_over(&collection, cost);
        if (reason == FOR_LIMIT && !collection.failure) get_under_limit(coming_bytes);
        if (reason == FOR_BUDGET) sweep(SWEEP_PACE * POLL_BYTES, ARENAS_PER_POLL);
        lock_release(&sweep_lock);
    }
    bool has_collected = is_planned && !collection.failure;
    pause_lock_release();
    return has_collected;
}

size_t gc_poll(size_t allocated_bytes) {
    if (!pause_is_enabled()) return 0;
    allocated_bytes = min_size(allocated_bytes, OS_HEAP_ROOM);
    size_t every = process_options.collect_every;

    lock_acquire(&sweep_lock);
    sweep(SWEEP_PACE * max_size(allocated_bytes, POLL_BYTES),
          ARENAS_PER_POLL * (1 + allocated_bytes / POLL_BYTES));
    allocated_ever += allocated_bytes;
    allocated_since_forced += allocated_bytes;
    bool is_forced = every && allocated_since_forced >= every,
         is_due = due_generation() != NOTHING_DUE, may_try = !awaits_retry();
    if (is_forced) allocated_since_forced %= every;
    lock_release(&sweep_lock);

    if (is_forced || is_due) collect(0, is_forced ? FOR_INTERVAL : FOR_BUDGET, 0);
    if (may_try && ceiling_is_reached(allocated_bytes)) collect(OLDEST, FOR_LIMIT, allocated_bytes);
    purge_by_clock(os_now());
    return every ? min_size(every / 8, POLL_BYTES) : POLL_BYTES;
}

bool gc_collect(unsigned generation, enum collection_reason reason) {
    bool has_collected = collect(generation, reason, 0);
    gc_finish_sweep();
    purge_if_due(SIZE_MAX);
    return has_collected;
}

bool gc_rehearse(void (*see_condemned)(void)) {
    if (!pause_begin(PAUSE_WAIT_FOR_EVER)) return false;
    struct collection collection = {.generation = OLDEST, .rehearsal = see_condemned};
    gc_finish_sweep();
    collection_run(&collection);
    pause_lock_release();
    return !collection.failure;
}

bool gc_stop_reclaiming(const char *why) {
    pause_lock_acquire();
    bool is_news = !stopped_reclaiming;
    if (is_news) STORE(stopped_reclaiming, why);
    lock_acquire(&sweep_lock);
    sweep_spare_the_rest();
    sweep(SIZE_MAX, SIZE_MAX);
    lock_release(&sweep_lock);
    pause_lock_release();
    return is_news;
}

bool gc_has_stopped_reclaiming(void) { return LOAD(stopped_reclaiming); }

const char *gc_obstacle(void) {
    ASSERT_LOCKED(&pause_lock);
    return stopped_reclaiming ? stopped_reclaiming : latest.failure;
}

void gc_stop_tracking(void) {
    pause_lock_acquire();
    tracking = false;
    os_tracking_forget();
    pause_lock_release();
}

struct gc_totals gc_totals(void) {
    lock_acquire(&sweep_lock);
    sweep(SIZE_MAX, SIZE_MAX);
    struct gc_totals result = totals;
    result.reclaimed_bytes = reclaimed_bytes();
    lock_release(&sweep_lock);
    return result;
}

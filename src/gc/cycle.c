#include "gc/cycle.h"

#include "gc/background.h"
#include "gc/pacing.h"
#include "gc/probation.h"
#include "gc/sweep.h"
#include "heap/cache.h"
#include "heap/heap.h"
#include "heap/huge_pages.h"
#include "heap/purge.h"
#include "os/blame.h"
#include "os/clock.h"
#include "os/kinds.h"
#include "os/log.h"
#include "os/process.h"

/* The sweep frees this many times what is allocated, so it ends early in the cycle. It visits only
 * so many arenas for each poll's worth, in case they hold little garbage. */
enum { SWEEP_PACE = 4, ARENAS_PER_POLL = 256 };

/* A thread that outruns a replica takes one of these for each poll's worth. */
#define NAP MILLISECOND

/* Nobody waits on a process without a socket, so it may pause for this many times the heap. */
enum { BATCH_JOB_FACTOR = 8 };

/* What one step of a request sweeps: a few milliseconds' work. */
enum { ARENAS_PER_STEP = 1024 };

/* A reason that tends to pass is given only once it has lasted for this much allocation. */
#define QUIET_BYTES (64 * MIB)

/* Under the sweep lock. */
static const char *stopped_reclaiming; /* why */
static bool has_met_passing_obstacle;
static struct budget budget, budget_before_latest;
static struct gc_totals totals;
static size_t allocated_ever, allocated_since_forced;
static bool is_pausing, is_marking, is_sweeping, has_said_why;
static struct collection latest, in_replica;
static size_t most_beside_replica; /* of bytes in use */
static bool latest_counts;         /* it has not failed, and neither has its replica */
static size_t reclaimed_before_latest;
static size_t serial, last_thorough_serial; /* of the latest; of one that left no garbage */
static PER_PROCESS bool owes_log_line;

/* By polls that found the lock taken. */
static size_t unreported_bytes;

void cycle_prepare(void) {
    lock_acquire(&sweep_lock);
    budget_init(&budget);
    lock_release(&sweep_lock);
}

static struct heap_size heap_size(void) {
    return (struct heap_size){shards_used_bytes(), LOAD(extents.large_bytes),
                              LOAD(swept.small_bytes), allocated_ever,
                              !LOAD(generations.frees_to_see)};
}

static size_t reclaimed_bytes(void) { return LOAD(swept.small_bytes) + swept.large_bytes; }

static bool is_beside_young(const struct collection *collection) {
    return collection->is_in_background && collection->background == BACKGROUND_BESIDE_YOUNG;
}

static void note_start(void) {
    reclaimed_before_latest = reclaimed_bytes();
    budget_before_latest = budget;
    budget_note_start(&budget, heap_size());
}

static void conclude(void) {
    static const char reasons[][sizeof "collect_every"] = {
        [FOR_BUDGET] = "budget",         [FOR_LIMIT] = "memory_limit",
        [FOR_REQUEST] = "request",       [FOR_INTERVAL] = "collect_every",
        [FOR_EXHAUSTION] = "exhaustion", [FOR_COMPACTION] = "compact"};
    struct outcome *outcome = &latest.outcome;
    outcome->reclaimed_bytes = reclaimed_bytes() - reclaimed_before_latest;
    budget_note_outcome(&budget, heap_size(), outcome);
    bool overshoots = pacing_has_rest() || latest.is_in_background;
    purge_keep_for_gc(max_size(budget.headroom, overshoots ? outcome->reclaimed_bytes : 0),
                      pacing_has_rest() && latest.reason == FOR_BUDGET);
    if (outcome->generation == OLDEST && !outcome->suspect_bytes && !is_beside_young(&latest))
        STORE(last_thorough_serial, serial);
    if (!is_marking) ceiling_set(latest.reading);
    if (!owes_log_line) return;

    const size_t *count = totals.collections;
    log_line("collection=%zu generation=%d reason=%s pause_us=%zu promoted=%zu reclaimed=%zu "
             "live=%zu scanned=%zu background_us=%zu",
             count[0] + count[1] + count[OLDEST], (int)outcome->generation, reasons[latest.reason],
             outcome->pause / MICROSECOND, outcome->marked_bytes[0] + outcome->marked_bytes[1],
             outcome->reclaimed_bytes, heap_used_bytes(), outcome->scanned_bytes,
             outcome->background_time / MICROSECOND);
}

static void sweep(size_t bytes, size_t arenas) {
    if (!is_sweeping || !sweep_some(bytes, arenas)) return;
    STORE(is_sweeping, false);
    if (latest.is_in_background) background_discard();
    if (latest_counts) conclude();
}

/* If the replica has failed, the collection stays due. */
static void look_for_map(void) {
    const struct garbage_map *map;
    if (!is_marking || is_pausing || is_sweeping || !background_is_over(&in_replica.outcome, &map))
        return;
    huge_pages_note_fork_over();
    if (is_beside_young(&in_replica)) note_start();
    latest = in_replica;
    latest_counts = map && !LOAD(stopped_reclaiming);
    totals.collections[OLDEST] += latest_counts;
    if (!latest_counts) budget = budget_before_latest;
    sweep_begin_by_map(map, is_beside_young(&latest),
                       latest_counts ? probation_judge(&latest, map) : GARBAGE_SPARED);
    STORE(is_sweeping, true);
    __atomic_store_n(&is_marking, false, __ATOMIC_RELEASE);
}

bool cycle_await_map(size_t naps) {
    for (; LOAD(is_marking); naps--) {
        lock_acquire(&sweep_lock);
        sweep(SIZE_MAX, SIZE_MAX); /* of a young collection */
        look_for_map();
        lock_release(&sweep_lock);
        if (!naps || !LOAD(is_marking)) break;
        os_sleep(NAP);
    }
    return LOAD(is_marking);
}

void cycle_finish_sweep(void) {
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

/* A busy server that talks to itself is clear only now and then, so the collection stays due. */
static void postpone(uint64_t cost) {
    totals.skipped++;
    has_met_passing_obstacle = true;
    budget = budget_before_latest;
    size_t waited = pacing_note_obstacle(allocated_ever, cost);
    bool is_automatic =
        latest.reason == FOR_BUDGET || latest.reason == FOR_LIMIT || latest.reason == FOR_INTERVAL;
    if (!is_automatic || waited >= QUIET_BYTES) say_why(latest.failure);
}

static bool awaits_retry(void) { return pacing_awaits_retry(allocated_ever); }

static void leave_to_replica(void) {
    in_replica = latest;
    STORE(is_marking, true);
    most_beside_replica = heap_used_bytes() + budget_growth_beside_replica(&budget);
    ceiling_set_beside_replica(latest.reading);
    if (is_beside_young(&latest)) budget = budget_before_latest;
}

/* `cost` is the processor time that it took. */
static void note_pause_over(const struct collection *collection, uint64_t cost) {
    latest = *collection;
    owes_log_line = true;
    latest_counts = !latest.failure;
    STORE(is_sweeping, latest.condemned);
    is_pausing = false;
    if (latest.is_in_background) leave_to_replica();
    /* A fork is no overhead to rest from: it takes the place of tracing. */
    pacing_note_pause(&latest.outcome, latest.is_in_background ? 0 : cost - latest.tracing_time);
    totals.pause_nanoseconds += latest.outcome.pause;
    totals.longest_pause_nanoseconds =
        max_size(totals.longest_pause_nanoseconds, latest.outcome.pause);
    totals.collections[latest.generation] += latest_counts && !latest.is_in_background;
    bool will_pass = latest.failure && os_unseen_will_pass(latest.failure);
    if (!will_pass) pacing_forget_obstacle();
    if (!latest.failure) return;
    sweep(SIZE_MAX, SIZE_MAX);
    if (will_pass)
        postpone(cost);
    else
        skip_because(latest.failure);
}

static int due_generation(void) {
    if (is_sweeping || awaits_retry() || (is_marking && !is_beside_young(&in_replica)))
        return NOTHING_DUE;
    int due = (is_marking ? budget_young_due : budget_due)(&budget, heap_size());
    bool is_resting = due != NOTHING_DUE && pacing_is_resting() &&
                      budget_may_rest(&budget, heap_size(), reclaimed_bytes());
    return is_resting ? NOTHING_DUE : due;
}

/* Of a big heap, a full collection is for a replica, and so is a young one that takes too long. */
static void bound_pause(struct collection *collection) {
    size_t from = process_options.background_from, work = budget_full_work(&budget, heap_size());
    bool is_long = from && work >= from, is_budgeted = collection->reason == FOR_BUDGET;
    /* Where the program rewrites the heap meanwhile, copying pages costs more than marking them. */
    bool prefers_speed = is_budgeted && !latest.roots.descriptors.has_sockets &&
                         budget.has_found_garbage && work / BATCH_JOB_FACTOR < from;
    if (is_long && collection->generation < OLDEST && is_budgeted && !prefers_speed &&
        !process_options.verify)
        collection->allowance = budget_young_allowance(&budget);
    if (!is_long || collection->generation < OLDEST || (prefers_speed && budget.fulls_ahead))
        collection->background = NO_BACKGROUND;
    if (collection->background != BACKGROUND) return;
    if (is_budgeted && !budget.fulls_ahead) collection->background = BACKGROUND_BESIDE_YOUNG;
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
    note_start();
    is_pausing = true;
    collection->checks_sockets = has_met_passing_obstacle;
    bound_pause(collection);
    STORE(serial, serial + 1);
    return true;
}

/* Other threads that have reached the ceiling wait for this at the pause lock. */
static void get_under_limit(size_t coming_bytes) {
    sweep(SIZE_MAX, SIZE_MAX);
    heap_trim(0);
    ceiling_set_after_trim(latest.reading, coming_bytes);
}

bool cycle_plan(struct collection *collection, size_t coming_bytes) {
    if (collection->reason != FOR_BUDGET && LOAD(is_marking) && !cycle_await_map(SIZE_MAX))
        cycle_finish_sweep();
    lock_acquire(&sweep_lock);
    bool is_planned = plan(collection, coming_bytes);
    lock_release(&sweep_lock);
    return is_planned;
}

void cycle_note_pause(const struct collection *collection, uint64_t cost, size_t coming_bytes) {
    lock_acquire(&sweep_lock);
    note_pause_over(collection, cost);
    if (collection->reason == FOR_LIMIT && !collection->failure) get_under_limit(coming_bytes);
    if (collection->reason == FOR_BUDGET) sweep(SWEEP_PACE * POLL_BYTES, ARENAS_PER_POLL);
    lock_release(&sweep_lock);
}

void cycle_skip(const char *why) {
    lock_acquire(&sweep_lock);
    skip_because(why);
    lock_release(&sweep_lock);
}

static struct poll_result take_stock(void) {
    size_t bytes = __atomic_exchange_n(&unreported_bytes, 0, __ATOMIC_RELAXED);
    size_t every = process_options.collect_every;
    allocated_ever += bytes;
    allocated_since_forced += bytes;
    bool is_forced = every && allocated_since_forced >= every;
    if (is_forced) allocated_since_forced %= every;
    return (struct poll_result){is_forced, due_generation() != NOTHING_DUE, !awaits_retry()};
}

struct poll_result cycle_poll(size_t allocated_bytes) {
    size_t polls = max_size(allocated_bytes / POLL_BYTES, 1);
    size_t bytes = SWEEP_PACE * POLL_BYTES * polls, arenas = ARENAS_PER_POLL * polls;
    bool is_own_swept = sweep_shard(thread_cache->shard, bytes, arenas);
    __atomic_add_fetch(&unreported_bytes, allocated_bytes, __ATOMIC_RELAXED);
    if (!LOAD(is_marking)) huge_pages_join_some(polls);
    if (!lock_acquire_if_free(&sweep_lock)) return (struct poll_result){.may_try = true};

    look_for_map();
    if (is_own_swept) sweep(bytes, arenas);
    struct poll_result result = take_stock();
    bool outruns_replica = is_marking && heap_used_bytes() > most_beside_replica;
    lock_release(&sweep_lock);
    if (outruns_replica) cycle_await_map(polls);
    return result;
}

bool cycle_take_step(void) {
    lock_acquire(&sweep_lock);
    look_for_map();
    sweep(SIZE_MAX, ARENAS_PER_STEP);
    bool is_busy = is_marking || is_sweeping;
    lock_release(&sweep_lock);
    return is_busy;
}

size_t cycle_next_serial(void) { return LOAD(serial) + 1; }
bool cycle_was_thorough_from(size_t first) { return LOAD(last_thorough_serial) >= first; }

bool cycle_stop_reclaiming(const char *why) {
    lock_acquire(&sweep_lock);
    bool is_news = !stopped_reclaiming;
    if (is_news) STORE(stopped_reclaiming, why);
    sweep_spare_the_rest();
    sweep(SIZE_MAX, SIZE_MAX);
    lock_release(&sweep_lock);
    return is_news;
}

bool cycle_has_stopped_reclaiming(void) { return LOAD(stopped_reclaiming); }

const char *cycle_obstacle(void) {
    lock_acquire(&sweep_lock);
    const char *why = stopped_reclaiming ?: latest.failure;
    lock_release(&sweep_lock);
    return why;
}

struct gc_totals cycle_totals(void) {
    lock_acquire(&sweep_lock);
    if (!latest.is_in_background) sweep(SIZE_MAX, SIZE_MAX);
    struct gc_totals result = totals;
    result.reclaimed_bytes = reclaimed_bytes();
    lock_release(&sweep_lock);
    return result;
}

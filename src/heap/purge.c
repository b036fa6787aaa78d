#include "heap/purge.h"

#include "heap/large_cache.h"
#include "heap/retention.h"
#include "heap/slack.h"
#include "os/clock.h"

/* Released beyond what is due, so that the next few frees make no system call. */
#define BATCH_BYTES (4 * MIB)

/* Searching, and then releasing, each start nothing new after this long. */
#define STEP_TIME (250 * MICROSECOND)

/* What was idle all through an epoch is stale, but for a little. */
#define EPOCH (3 * SECOND)
#define NEVER_STALE_BYTES MIB

struct lock purge_lock OWN_CACHE_LINE;
unsigned purge_epoch;

/* Under the lock. */
static struct retention retention;
static struct slack_search search;
static size_t slack_before_search;
static bool is_searching;
static bool search_paid; /* the last search for want of allowance found free pages */
static uint64_t epoch_start;

/* A lost update to these costs a little time or memory, until the next epoch. */
static size_t kept_for_program, kept_for_gc, kept_for_rest;
static size_t stale_bytes;
static size_t refused_bytes,
    locked_bytes; /* idle ones that the kernel would not take: lately, and in all */

static size_t purged_bytes; /* ever, for want of allowance */

static size_t allowance(void) {
    size_t used = LOAD(extents.arena_bytes) + LOAD(extents.large_bytes);
    return max_size(retention_allowance(&retention, used) +
                        max_size(min_size(LOAD(kept_for_gc), used), LOAD(kept_for_rest)),
                    LOAD(kept_for_program));
}

/* Arenas in use always have some slack, and searching them is dearer than releasing an extent. */
static size_t excess_slack(void) {
    return excess_over(LOAD(shards_slack), LOAD(extents.arena_bytes) / 4);
}

static size_t releasable_idle(void) {
    return excess_over(LOAD(extents.idle_bytes), LOAD(locked_bytes));
}

static size_t overdue_bytes(void) {
    return excess_over(releasable_idle() + excess_slack(), allowance());
}

/* While searches pay, they come much sooner, so that little is left when the freeing stops. */
static bool search_is_due(void) {
    if (overdue_bytes() && excess_slack() > releasable_idle()) return true;
    size_t limit = BATCH_BYTES + LOAD(retention.earned) + LOAD(extents.arena_bytes) / 32;
    return LOAD(search_paid) &&
           LOAD(shards_slack) > max_size(limit, LOAD(kept_for_program)) + LOAD(kept_for_gc);
}

static void begin_search(bool only_unused) {
    search = (struct slack_search){.only_long_runs = !only_unused, .only_unused = only_unused};
    slack_before_search = LOAD(shards_slack);
    STORE(is_searching, true);
}

static void end_search(void) {
    STORE(is_searching, false);
    if (search.only_unused) return;
    /* With almost nothing live, the arenas are about to be released whole, which is cheaper. */
    STORE(search_paid, search.released_bytes > slack_before_search / 8 &&
                           shards_used_bytes() > LOAD(extents.arena_bytes) / 16);
}

static void search_some(uint64_t deadline) {
    if ((!is_searching || search.only_unused) && search_is_due()) begin_search(false);
    size_t before = search.released_bytes;
    while (is_searching && os_now() < deadline)
        if (!slack_search_some(&search)) end_search();
    if (!search.only_unused)
        __atomic_fetch_add(&purged_bytes, search.released_bytes - before, __ATOMIC_RELAXED);
}

/* Returns whether any that could be released is left. */
static bool note_release(struct release release) {
    STORE(stale_bytes, release.is_over ? 0 : excess_over(LOAD(stale_bytes), release.tried_bytes));
    if (release.tried_bytes == release.released_bytes) return !release.is_over;
    STORE(refused_bytes, LOAD(refused_bytes) + release.tried_bytes - release.released_bytes);
    if (LOAD(refused_bytes) < LOAD(extents.idle_bytes)) return true;
    /* Twice over, so that the attempts on a locked heap grow geometrically rarer. */
    STORE(locked_bytes, 2 * LOAD(extents.idle_bytes));
    STORE(refused_bytes, 0);
    STORE(stale_bytes, 0);
    return false;
}

/* Any number of threads may do this at once, so each keeps up with its own frees. */
static bool release_some(size_t freed_bytes) {
    size_t overdue = overdue_bytes(),
           due = overdue && releasable_idle() ? overdue + BATCH_BYTES : 0, tried = 0;
    for (uint64_t deadline = 0; tried < due || LOAD(stale_bytes);) {
        if (!deadline)
            deadline = os_now() + STEP_TIME;
        else if (tried >= min_size(freed_bytes, due) && os_now() >= deadline)
            return true;
        struct release release = extents_release_some();
        if (tried < due)
            __atomic_fetch_add(&purged_bytes, release.released_bytes, __ATOMIC_RELAXED);
        tried += release.tried_bytes;
        if (!note_release(release)) break;
    }
    return false;
}

void (*purge_on_freeing)(void);

bool purge_if_due(size_t freed_bytes) {
    if (UNLIKELY(LOAD(purge_on_freeing))) LOAD(purge_on_freeing)();
    if (!overdue_bytes() && !search_is_due() && !LOAD(is_searching) && !LOAD(stale_bytes))
        return false;
    /* A search that another thread is busy with is no reason for this one to come back soon. */
    bool has_more = false;
    if (lock_acquire_if_free(&purge_lock)) {
        uint64_t now = os_now();
        retention_observe(&retention, LOAD(space.dirtied_bytes), LOAD(purged_bytes), now);
        search_some(freed_bytes == SIZE_MAX ? UINT64_MAX : now + STEP_TIME);
        has_more = is_searching;
        lock_release(&purge_lock);
    }
    return release_some(freed_bytes) || has_more;
}

static void begin_epoch(uint64_t now) {
    STORE(epoch_start, now);
    STORE(purge_epoch, purge_epoch + 1);
    STORE(locked_bytes, 0);
    STORE(refused_bytes, 0);
    retention_observe(&retention, LOAD(space.dirtied_bytes), LOAD(purged_bytes), now);
    large_cache_flush();

    lock_acquire(&extents.lock);
    size_t unused = min_size(extents.least_idle_bytes, extents.idle_bytes);
    extents.least_idle_bytes = extents.idle_bytes;
    lock_release(&extents.lock);
    size_t kept = max_size(LOAD(kept_for_program), NEVER_STALE_BYTES);
    STORE(stale_bytes, excess_over(unused, kept));
    if (!is_searching && space_dirty_bytes() > kept) begin_search(true);
}

bool purge_by_clock(uint64_t now) {
    if (now >= LOAD(epoch_start) + EPOCH && lock_acquire_if_free(&purge_lock)) {
        if (now >= epoch_start + EPOCH) begin_epoch(now);
        lock_release(&purge_lock);
    }
    return purge_if_due(0);
}

static bool has_time(uint64_t deadline) { return !deadline || os_now() < deadline; }

static size_t purge_down_to(size_t keep, uint64_t deadline) {
    large_cache_flush();
    lock_acquire(&purge_lock);
    struct slack_search everything = {0};
    while (has_time(deadline) && slack_search_some(&everything)) continue;
    /* The program asked for this, so faulting the pages back in earns it nothing. */
    STORE(retention.earned, 0);
    retention.away = 0;
    retention.cleaned_seen = LOAD(purged_bytes);
    lock_release(&purge_lock);

    size_t released = everything.released_bytes;
    for (size_t left = LOAD(extents.idle_bytes);
         left && LOAD(extents.idle_bytes) > keep && has_time(deadline);) {
        struct release release = extents_release_some();
        released += release.released_bytes;
        left = release.is_over ? 0 : excess_over(left, release.tried_bytes);
    }
    return released;
}

size_t purge_all(size_t keep) { return purge_down_to(keep, 0); }
void purge_all_until(uint64_t deadline) { purge_down_to(0, deadline); }

void purge_keep_for_program(size_t bytes) { STORE(kept_for_program, bytes); }
void purge_keep_for_gc(size_t bytes, bool is_resting) {
    STORE(kept_for_rest, is_resting ? bytes : 0);
    STORE(kept_for_gc, bytes);
}

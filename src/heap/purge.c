#include "heap/purge.h"

#include "heap/retention.h"
#include "heap/shard.h"
#include "os/clock.h"

/* Released beyond what is due, so that the next few frees make no system call. */
#define BATCH_BYTES (4 * MIB)

/* An earned allowance decays only when the clock is read, which is at one in this many checks. */
enum { CHECKS_PER_CLOCK = 256 };

struct lock purge_lock;

enum { NOT_PURGING, PURGING, PURGING_AGAIN };

static PER_PROCESS unsigned purging;
static struct retention retention;
static size_t kept_for_program, kept_for_gc;
static size_t locked_bytes; /* idle bytes that the kernel last refused to take */
static bool search_paid;    /* the last search of the arenas found free pages */
static THREAD_LOCAL unsigned checks;

static size_t allowance(void) {
    size_t used = LOAD(extents.arena_bytes) + LOAD(extents.large_bytes);
    return max_size(retention_allowance(&retention, used) + min_size(LOAD(kept_for_gc), used),
                    LOAD(kept_for_program));
}

/* Arenas in use always have some slack, and searching them is dearer than releasing an extent. */
static size_t excess_slack(void) {
    return excess_over(shards_slack(), LOAD(extents.arena_bytes) / 4);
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
           shards_slack() > max_size(limit, LOAD(kept_for_program)) + LOAD(kept_for_gc);
}

static void search_arenas(void) {
    size_t slack = shards_slack();
    bool found_much = shards_release_free_pages(false) > slack / 8;
    /* With almost nothing live, the arenas are about to be released whole, which is cheaper. */
    STORE(search_paid, found_much && shards_used_bytes() > LOAD(extents.arena_bytes) / 16);
}

static void observe(void) {
    retention_observe(&retention, LOAD(space.dirtied_bytes), LOAD(space.cleaned_bytes), os_now());
}

static size_t release_idle(size_t bytes) {
    lock_acquire(&extents.lock);
    size_t released = extents_release(bytes);
    /* Twice over, so that the attempts on a locked heap grow geometrically rarer. */
    STORE(locked_bytes, released < bytes ? 2 * extents.idle_bytes : 0);
    lock_release(&extents.lock);
    return released;
}

static void purge(void) {
    lock_acquire(&purge_lock);
    observe();
    if (search_is_due()) search_arenas();
    size_t overdue = overdue_bytes();
    if (overdue) release_idle(overdue + BATCH_BYTES);
    observe();
    lock_release(&purge_lock);
}

void purge_if_due(void) {
    if (!overdue_bytes() && !search_is_due() &&
        (!LOAD(retention.earned) || ++checks % CHECKS_PER_CLOCK))
        return;
    /* One thread purges for all. The others go on, and leave word that there may be more to do. */
    if (__atomic_exchange_n(&purging, PURGING_AGAIN, __ATOMIC_ACQ_REL) != NOT_PURGING) return;
    unsigned expected;
    do {
        __atomic_exchange_n(&purging, expected = PURGING, __ATOMIC_ACQ_REL);
        purge();
    } while (!__atomic_compare_exchange_n(&purging, &expected, NOT_PURGING, false, __ATOMIC_ACQ_REL,
                                          __ATOMIC_RELAXED));
}

size_t purge_all(size_t keep) {
    lock_acquire(&purge_lock);
    size_t released = shards_release_free_pages(true);
    released += release_idle(excess_over(LOAD(extents.idle_bytes), keep));
    /* The program asked for this, so faulting the pages back in earns it nothing. */
    STORE(retention.earned, 0);
    retention.away = 0;
    retention.cleaned_seen = LOAD(space.cleaned_bytes);
    lock_release(&purge_lock);
    return released;
}

void purge_keep_for_program(size_t bytes) { STORE(kept_for_program, bytes); }
void purge_keep_for_gc(size_t bytes) { STORE(kept_for_gc, bytes); }

#include "heap/purge.h"

#include "heap/retention.h"
#include "heap/shard.h"
#include "os/clock.h"

/* Released beyond what is due, so that the next few frees make no system call. */
#define BATCH_BYTES (4 * MIB)

/* An earned allowance decays only when the clock is read, which is at one in this many checks. */
enum { CHECKS_PER_CLOCK = 256 };

struct lock purge_lock;

static struct retention retention;
static size_t kept_for_program, kept_for_collector;
static size_t locked_bytes; /* idle bytes that the kernel last refused to take */
static THREAD_LOCAL unsigned checks;

static size_t allowance(void) {
    size_t used = LOAD(extents.arena_bytes) + LOAD(extents.large_bytes);
    return max_size(retention_allowance(&retention, used) +
                        min_size(LOAD(kept_for_collector), used),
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

static void observe(void) {
    retention_observe(&retention, LOAD(space.dirtied_bytes), LOAD(space.cleaned_bytes), os_now());
}

static size_t release_idle(size_t bytes) {
    lock_acquire(&extents.lock);
    size_t released = extents_release(bytes);
    /* Twice over, so that the attempts on a locked heap grow geometrically rarer. */
    if (released < bytes) STORE(locked_bytes, 2 * extents.idle_bytes);
    lock_release(&extents.lock);
    return released;
}

void purge_if_due(void) {
    if (!overdue_bytes() && (!LOAD(retention.earned) || ++checks % CHECKS_PER_CLOCK)) return;
    lock_acquire(&purge_lock);
    observe();
    if (overdue_bytes() && excess_slack() > releasable_idle()) shards_release_free_pages(false);
    size_t overdue = overdue_bytes();
    if (overdue) release_idle(overdue + BATCH_BYTES);
    observe();
    lock_release(&purge_lock);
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
void purge_keep_for_collector(size_t bytes) { STORE(kept_for_collector, bytes); }

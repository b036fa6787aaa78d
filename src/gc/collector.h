/* The collector as the runtime sees it. Any thread may call these, outside a critical section. */
#ifndef TENURE_GC_COLLECTOR_H
#define TENURE_GC_COLLECTOR_H

#include "base/options.h"
#include "gc/compactor.h"
#include "gc/generation.h"
#include "gc/move.h"

/* Held through each pause and each step of a sweep. It comes before all of the heap's locks, and is
 * taken with lock_acquire_stoppable. */
INTERNAL struct lock collector_lock;

/* Call from the constructor, in any mode that stops the world. Until then nothing is collected. */
void collector_start(const struct options *options);
bool collector_has_started(void);

/* In a child, with the lock held or no other thread in existence. */
void collector_after_fork(void);

/* How many bytes a thread may allocate between two polls. */
size_t collector_poll_interval(void);

/* Sweeps in proportion to what the thread has allocated, and collects if a budget is spent. */
void collector_poll(size_t allocated_bytes);

/* Collects and sweeps now. Returns false if nothing could be reclaimed safely. */
bool collector_collect(unsigned generation, const char *reason, enum move_policy moving);

/* Marks as a full collection would, calls the function before the world resumes, and reclaims
 * nothing. Returns false if a root may have been missed; then the function is not called. */
bool collector_rehearse(void (*see_condemned)(void));

/* Has os_pause_run do other work in a collection's place. Fails if its turn does not come within
 * so many nanoseconds, which makes it safe even in a critical section. */
bool collector_pause(void (*work)(const ucontext_t *caller), uint64_t patience);

/* For when the program has shown that it hides pointers. Returns whether this is news. */
bool collector_stop_reclaiming(void);
bool collector_has_stopped_reclaiming(void);

/* For when the program wants a userfaultfd of its own, which ours would get in the way of. */
void collector_stop_tracking(void);

struct collector_totals {
    size_t collections[GENERATION_COUNT], skipped;
    size_t reclaimed_bytes;
    uint64_t pause_nanoseconds;
    struct move_totals moves;
    struct compaction_totals compaction;
};

/* Finishes any sweep first. */
struct collector_totals collector_totals(void);

#endif

/* The cycle of collections: what is due, a replica's marking, the sweep, and the accounts. These
 * take the sweep lock themselves, and never stop the world. */
#pragma once

#include "gc/collection.h"

/* Often enough to hold a budget closely, and rarely enough that the lock costs nothing. */
#define POLL_BYTES (128 * KIB)

void cycle_prepare(void);

struct poll_result {
    bool is_forced, is_due;
    bool may_try; /* no obstacle is being waited out */
};

/* Sweeps in proportion to the bytes, the thread's own shard first. It never waits for another
 * thread's sweep, but does for a replica that the program has outrun. */
struct poll_result cycle_poll(size_t allocated_bytes);

/* The next four need the pause lock. */

/* Completes a collection's generation and manner. Returns false if it is not to run after all. */
bool cycle_plan(struct collection *collection, size_t coming_bytes);
/* `cost` is the processor time that its pause took. */
void cycle_note_pause(const struct collection *collection, uint64_t cost, size_t coming_bytes);
/* Returns whether this is news. */
bool cycle_stop_reclaiming(const char *why);
/* Why nothing is being reclaimed, or NULL. */
const char *cycle_obstacle(void);

bool cycle_has_stopped_reclaiming(void);

/* Counts a collection that could not even pause. */
void cycle_skip(const char *why);

/* Waits for a replica, for up to so many milliseconds. Returns whether it is still marking. */
bool cycle_await_map(size_t naps);

/* Also allowed in a pause. It does not wait for a replica. */
void cycle_finish_sweep(void);

/* A few milliseconds of that. Returns whether any marking or sweeping is left. */
bool cycle_take_step(void);

/* The number of the next collection; and whether one from there on has left no garbage. */
size_t cycle_next_serial(void);
bool cycle_was_thorough_from(size_t first);

struct gc_totals {
    size_t collections[GENERATION_COUNT], skipped;
    size_t reclaimed_bytes;
    uint64_t pause_nanoseconds, longest_pause_nanoseconds;
};

/* Finishes any sweep first, unless it is the long one that follows a replica. */
struct gc_totals cycle_totals(void);

/* Shards hold the arenas, and trade slots with thread caches in batches.
 *
 * There is one for each processor, so that threads seldom meet on a lock. A thread takes slots
 * from its own shard, or from one that has plenty; a slot always returns to its arena's shard. */
#pragma once

#include "base/options.h"
#include "heap/arena.h"

struct shard {
    struct lock lock;    /* one at a time, and never with the extents' */
    size_t used_bytes;   /* in slots that are live or cached */
    size_t slack;        /* the sum of arena_slack less settled_slack */
    size_t slack_shared; /* its part in shards_slack */
    size_t slack_gained; /* since the caller was last told */
    size_t empty_bytes;  /* in the arenas that are kept though empty */
    struct link *dying;  /* arenas for shard_unlock to delete */
    struct link *unsettled;
    size_t unsettled_count;
    struct {
        struct link
            *open; /* arenas to take slots from: the latest to open is warmest and fullest */
        /* Empty ones; or in collect mode those with too few free slots, for when memory runs out.
         */
        struct link *reserve;
        size_t free_slots; /* in the open ones */
        bool has_empty;
    } classes[CLASS_COUNT];
} OWN_CACHE_LINE;

INTERNAL struct shard shards[OPTIONS_MAX_SHARDS];
INTERNAL size_t shard_count;

/* The sum of their slack, to within a little for each, so that it is seldom written. */
INTERNAL size_t shards_slack;

/* Each keeps up to this much in empty arenas, which saves visits to the extents. */
INTERNAL size_t shard_empty_limit;

/* A full arena opens again when this many sixteenths of it are free. A young collection has to scan
 * the old blocks around each new one, so collect mode waits for more than the first free slot. */
INTERNAL size_t shard_reopening_sixteenths;

/* A request for slots. It is met with a run to bump through, or else with scattered slots. */
struct batch {
    size_t size_class;
    size_t run_limit, scattered_limit; /* in slots, both at least 1 */
    bool in_demand;
    void **scattered; /* filled in address order */
    size_t scattered_count;
    uintptr_t run_start, run_end;
    bool run_is_zero;
    bool lacks_keys; /* which the taker writes, so that no page is faulted in under the lock */
};

/* Fails only when memory has run out. */
bool shards_take(size_t home, struct batch *batch);

/* Takes a run that shares no cache line with a block in use, if there is one close at hand. */
bool shards_take_whole_lines(size_t home, struct batch *batch);

/* Takes every slot of a new arena, or returns NULL. */
struct arena *shards_take_new_arena(size_t home, size_t size_class);

/* What giving slots back did. */
struct give_result {
    size_t arenas_visited;
    size_t slack_gained; /* 0 until there is enough to consider a purge */
};

/* Reorders `slots`. Aborts on one that is free already. */
struct give_result shards_give(size_t size_class, void **slots, size_t count);
void shards_give_run(uintptr_t start, uintptr_t end);

/* Whether an arena of this shard starts at the unit. Without the lock, that is only a hint. */
bool shard_owns(size_t shard, uintptr_t unit);

/* Locks and returns the arena that starts at this unit, if one does. */
struct arena *shard_lock_arena_at(uintptr_t unit);

/* Use this in place of lock_release after any of those below. */
void shard_unlock(struct shard *shard);

/* These take a locked arena. */

/* Accounts for `count` bits newly set in its free map, the lowest of them for `lowest`. If it is
 * now empty it may be deleted. */
void shard_note_freed(struct arena *arena, size_t count, size_t lowest);
/* Says that it has been searched for free pages. */
void shard_settle(struct arena *arena);
/* Lists a settled one to be searched again. */
void shard_unsettle(struct arena *arena);
/* Between these two an open arena gives out no slot, and is not deleted. */
void shard_withdraw(struct arena *arena);
void shard_reinstate(struct arena *arena);
/* For an empty one. */
void shard_delete(struct arena *arena);

size_t shards_used_bytes(void);

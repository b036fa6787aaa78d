/* Shards hold the arenas, and trade slots with thread caches in batches.
 *
 * There is one for each processor, so that threads seldom meet on a lock. A thread takes slots
 * from its own shard, or from one that has plenty; a slot always returns to its arena's shard. */
#pragma once

#include "base/options.h"
#include "heap/arena.h"

struct shard {
    struct lock lock;    /* one at a time, before the extents' */
    size_t used_bytes;   /* in slots that are live or cached */
    size_t slack;        /* the sum of arena_slack less settled_slack */
    size_t slack_gained; /* since the caller was last told */
    struct {
        struct link
            *open; /* arenas to take slots from: the latest to open is warmest and fullest */
        struct link *reserve; /* those with too few free slots, used only if memory runs out */
        size_t free_slots;    /* in the open ones */
    } classes[CLASS_COUNT];
} __attribute__((aligned(CACHE_LINE_BYTES)));

INTERNAL struct shard shards[OPTIONS_MAX_SHARDS];
INTERNAL size_t shard_count;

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
    bool worth_purging;
};

/* Reorders `slots`. Aborts on one that is free already. */
struct give_result shards_give(size_t size_class, void **slots, size_t count);
void shards_give_run(uintptr_t start, uintptr_t end);

/* Locks and returns the arena that starts at this unit, if one does. */
struct arena *shard_lock_arena_at(uintptr_t unit);

/* Accounts for `count` bits newly set in the free map of a locked arena, the lowest of them for
 * `lowest`. Deletes the arena if it is now empty. */
void shard_note_freed(struct arena *arena, size_t count, size_t lowest);

/* Returns free pages of arenas to the system, from all of them or those with unsettled slack. */
size_t shards_release_free_pages(bool all);

size_t shards_used_bytes(void);
size_t shards_slack(void);

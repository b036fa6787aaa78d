/* The memory of this process's tally: see base/tally.h. */
#pragma once

#include "base/tally.h"

/* NULL unless sites are recorded. Guarded by the lock of profile/counts.h, as are the rest. */
INTERNAL struct tally *the_tally;

/* Points to 0 in a child that was forked unseen, and so shares the tally with its parent. */
INTERNAL const int *store_claim, store_sole_claim;

ALWAYS_INLINE bool store_is_claimed(void) { return *LOAD(store_claim); }
static inline bool store_is_open(void) { return LOAD(the_tally) && store_is_claimed(); }

bool store_prepare(void);

/* Takes the arguments, one after the other. */
void store_add_command(const char *command, size_t bytes);

/* Its caller is a number of frames.h. Needs no lock. */
struct snapshot_frame store_frame_record(uint32_t frame);

/* Nanoseconds since history began. */
uint64_t store_now(void);
void store_restart(void);

/* Returns a zeroed entry, or NULL. */
void *store_add(enum tally_entry_type type, size_t bytes);

/* Makes the site if it is new. Without memory for that, it gives the site of unknown stacks. */
struct tally_site *store_site(uint32_t frame, unsigned allocator);

/* By frame: its site's place, or 0. These two need no lock. */
INTERNAL tally_place *store_places;
INTERNAL size_t store_place_count;

ALWAYS_INLINE tally_place store_find_site(uint32_t frame) {
    return frame < __atomic_load_n(&store_place_count, __ATOMIC_ACQUIRE) ? LOAD(store_places[frame])
                                                                         : 0;
}

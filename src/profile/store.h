/* The memory of this process's tally: see base/tally.h. */
#pragma once

#include "base/tally.h"

/* NULL unless sites are recorded. Guarded by the lock of profile/counts.h, as are the rest. */
INTERNAL struct tally *the_tally;

bool store_prepare(void);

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

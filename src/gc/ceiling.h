/* Keeps the heap under a limit on memory, at which the process would be killed before any malloc
 * failed. Each collection measures the room that is left, and lets the heap's dirty pages grow by a
 * part of it. These need the sweep lock. */
#pragma once

#include "os/memory_limit.h"

/* What a collection saw in its pause. */
struct ceiling_reading {
    struct memory_use use;
    size_t dirty_bytes;
};

/* In a stopped world. A limit that was absent is looked for again only if `is_thorough`. */
struct ceiling_reading ceiling_read(bool is_thorough);

/* Whether the heap would pass it by growing so much. Needs no lock. */
bool ceiling_is_reached(size_t coming_bytes);

/* After a collection's sweep. */
void ceiling_set(struct ceiling_reading reading);

/* For as long as a replica marks, and may come to hold a copy of every page. */
void ceiling_set_beside_replica(struct ceiling_reading reading);

/* The same as the first, once all that could be freed has gone back to the system. It leaves room
 * for the allocation that asked for this, and says once if what is left does not fit. */
void ceiling_set_after_trim(struct ceiling_reading reading, size_t coming_bytes);

/* For when collecting cannot help. */
void ceiling_remove(void);

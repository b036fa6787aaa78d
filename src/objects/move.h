/* Moves objects from tenure_new out of sparse arenas, and next to one another in new ones.
 *
 * A moved object drops its byte of padding, so its slot may end where it does. The marker makes up
 * for that: a conservative pointer to the start of the next slot keeps it too. */
#pragma once

#include "os/mappings.h"

enum move_policy { MOVE_NOTHING, MOVE_IF_SPARSE, MOVE_ALL };

struct move_totals {
    size_t moved_objects, moved_bytes; /* ever */
    size_t pinned_objects;             /* in the latest full collection */
};

INTERNAL struct move_totals move_totals;

/* Call in the pause of every full collection, when marking is over. */
void move_objects(enum move_policy policy, const struct mappings *mappings);

/* A program that does not leak has nothing to gain from reclaiming, and may hide pointers. So
 * automatic collections only rehearse until much is unreachable. What they find stays, as suspects:
 * a program that frees one has shown that it hides pointers. */
#pragma once

#include "gc/collection.h"

/* Why automatic collections reclaim nothing yet, or NULL. Needs the pause lock. */
const char *probation_obstacle(void);

/* Call in a stopped world, when a collection has marked all that it can see. Returns whether the
 * condemned blocks may be reclaimed, and otherwise notes their size in the outcome. */
bool probation_allows_reclaiming(struct collection *collection);

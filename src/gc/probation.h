/* A program that does not leak has nothing to gain from reclaiming, and may hide pointers. So
 * automatic collections only rehearse until much is unreachable. What they find stays, as suspects:
 * a program that frees one has shown that it hides pointers. */
#pragma once

#include "gc/collection.h"
#include "gc/sweep.h"

/* Why automatic collections reclaim nothing yet, or NULL. Needs the pause lock. */
const char *probation_obstacle(void);

/* Call when a collection has marked all that it can see: with a replica's map, or else in the stop.
 * The size of any suspects goes into the outcome. */
enum garbage_fate probation_judge(struct collection *collection, const struct garbage_map *map);

/* A long full collection marks in a replica, while the program runs.
 *
 * Where young collections are in use they go on meanwhile, and it is one of the oldest generation
 * alone. Otherwise its pause condemns every block, and nothing else is collected until the end. */
#pragma once

#include "gc/collection.h"
#include "gc/garbage_map.h"

/* Whether the next try is likely to work. Needs the pause lock. */
bool background_is_at_hand(void);

/* Why the latest long work stayed in the pause, or NULL. Needs that too. */
const char *background_obstacle(void);

/* In a stopped world, before anything is condemned. The replica runs `mark`. If this fails it may
 * have set the collection's failure. */
bool background_start(struct collection *collection, void (*mark)(struct collection *collection));

/* The rest need the sweep lock or a stopped world. */

/* Returns false while the replica runs. Afterwards *map is its result, and the outcome has its
 * figures; or *map is NULL, if it failed. */
bool background_is_over(struct outcome *outcome, const struct garbage_map **map);

/* Once the map is no longer needed. */
void background_discard(void);

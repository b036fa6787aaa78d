#ifndef TESTS_MODEL_WORLD_STEPS_H
#define TESTS_MODEL_WORLD_STEPS_H

#include "world.h"

/* Call once, before any step. */
void world_steps_prepare(void);

/* Does one thing to the objects, and the same to the shadow. Adds at most one object. */
void world_take_step(struct world *world);

#endif

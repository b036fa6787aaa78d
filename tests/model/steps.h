#ifndef TESTS_MODEL_STEPS_H
#define TESTS_MODEL_STEPS_H

#include "graph.h"

/* Does one thing that a program might do to its heap, and the same to the shadow. Adds at most one
 * node. */
void take_random_step(struct graph *graph);

#endif

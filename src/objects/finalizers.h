/* What happens when a watched block dies or is freed. */
#pragma once

#include "objects/watch.h"
#include "roots/roots.h"

/* Returns 0 or an errno value. */
int finalizer_set(uintptr_t object, void (*finalize)(void *object));

/* Wipes the annotation of a block that the program is freeing, in a critical section. */
void finalizers_note_freed(uint32_t *annotation);

/* These two need a stopped world. The queue is a root. When marking is over, the second clears the
 * weak handles of dead blocks, and queues and marks those that have a finalizer. */
void finalizers_visit_roots(struct root_visitor *visitor);
void finalizers_find_dead(void);

/* Whether any is queued or running. */
bool finalizers_are_due(void);

/* Runs the first in the queue, if there is one. One thread at a time may call it. */
bool finalizers_run_one(void);

/* Returns when all that were queued before the call have run. */
void finalizers_wait(void);

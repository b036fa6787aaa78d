/* What happens when a watched block dies or is freed. */
#ifndef TENURE_GC_FINALIZERS_H
#define TENURE_GC_FINALIZERS_H

#include "gc/watch.h"

/* Returns 0 or an errno value. */
int finalizer_set(uintptr_t object, void (*finalize)(void *object));

/* Wipes the note of a block that the program is freeing, in a critical section. */
void finalizers_note_freed(uint32_t *note);

/* These two need a stopped world. The queue is a root. When marking is over, the second clears the
 * weak handles of dead blocks, and queues and marks those that have a finalizer. */
void finalizers_mark_queue(void);
void finalizers_find_dead(void);

/* Has this called after each collection that leaves the queue with work. */
void finalizers_on_work(void (*wake)(void));
void finalizers_announce(void);

/* Whether any is queued or running. */
bool finalizers_are_due(void);

/* Runs the first in the queue, if there is one. One thread at a time may call it. */
bool finalizers_run_one(void);

/* Returns when all that were queued before the call have run. */
void finalizers_wait(void);

/* In a child, where a finalizer that another thread was running will never end. */
void finalizers_after_fork(void);

#endif

/* A pause is any work that may stop the world: a collection, a step of merging or a snapshot. One
 * runs at a time, under the pause lock. */
#pragma once

#include "os/lock.h"
#include "os/side_stack.h"

/* The first in the order of locks, and the only one held while the world is being stopped. */
INTERNAL struct lock pause_lock;

/* Maps what a pause needs, which it will need most when memory has run out. Call from the
 * constructor, in any mode that stops the world. */
bool pause_prepare(void);
/* Lets pauses begin, once their users are prepared too. */
void pause_enable(void);
bool pause_is_enabled(void);

/* Whether they are enabled, and no seccomp filter bars them. It looks for a new one. */
bool pause_is_possible(void);

/* Takes the lock, to keep pauses away from what they read. Not in a critical section. */
void pause_lock_acquire(void);
void pause_lock_release(void);

#define PAUSE_WAIT_FOR_EVER ((uint64_t)INT64_MAX)

/* Takes the lock for a pause, unless this process cannot have one or its turn does not come within
 * so many nanoseconds. A limit makes it safe even in a critical section. */
bool pause_begin(uint64_t patience);
/* After pause_begin. Signals stay blocked until the lock is released. */
void pause_run(os_side_work *work, void *argument);
/* All three steps. Returns whether the work was run. */
bool pause_try(os_side_work *work, void *argument, uint64_t patience);

/* For a request's handler. If the work cannot run now, a reminder comes when it may. The work can
 * begin pauses of its own, whose caller is the interrupted context. */
void pause_try_in_handler(os_side_work *work, const ucontext_t *context);

/* Call in a forked child, before anything else of Tenure's. */
void pause_adopt_process(void);

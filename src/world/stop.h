/* Stopping and resuming every other thread. Do it from the work given to pause_run. */
#pragma once

#include "os/signals.h"

struct stopped_thread {
    uint64_t claim;            /* the thread's ID and how far it has got, changed atomically */
    const ucontext_t *context; /* its registers, on its own stack; NULL if it runs no code */
    uintptr_t thread_pointer;
    os_signal_set pending_signals;
};

/* The calling thread comes first. */
struct world {
    const struct stopped_thread *threads;
    size_t count;
    bool has_io_workers; /* which the kernel runs for io_uring, and which do not stop */
};

/* Returns NULL with the world stopped, or else why it could not be. `caller` holds the registers
 * and signal mask that the program left. */
const char *world_stop(const ucontext_t *caller, struct world *world);
void world_resume(void);
/* Whether the latest stop failed because a thread did not answer. */
bool world_has_straggler(void);

int world_thread_id(const struct stopped_thread *thread);

/* Installs the stop signal's handler now, and not at the first stop. */
bool world_catch_signal(void);

/* Start-up and exit. */
#ifndef TENURE_RUNTIME_RUNTIME_H
#define TENURE_RUNTIME_RUNTIME_H

#include "base/bits.h"
#include "base/options.h"

#define EXPORT __attribute__((visibility("default")))

/* Fixed before the first block. Until then all zero, which reads as manual mode. */
INTERNAL struct options runtime_options;
INTERNAL bool runtime_is_ready;

void runtime_start(void);

/* The first allocation can come before any constructor, the C library's included. */
ALWAYS_INLINE void runtime_ensure_started(void) {
    if (UNLIKELY(!__atomic_load_n(&runtime_is_ready, __ATOMIC_ACQUIRE))) runtime_start();
}

ALWAYS_INLINE bool runtime_collects(void) { return runtime_options.mode == MODE_COLLECT; }

ALWAYS_INLINE bool runtime_audits(void) { return runtime_options.mode == MODE_AUDIT; }

/* Both of those modes give each block a state and a byte of padding. */
ALWAYS_INLINE bool runtime_keeps_states(void) { return runtime_options.mode != MODE_MANUAL; }

/* If so the call wrappers have work to do. */
INTERNAL bool runtime_may_stop;
ALWAYS_INLINE bool runtime_stops_world(void) { return runtime_may_stop; }

/* False in a child that only_pid leaves out. */
bool runtime_is_audited_process(void);

/* Standard error as it was at the start, or -1. */
int runtime_error_output(void);

/* In a child, once the heap is unlocked. The second is for one that fork's handlers have missed,
 * where no thread can be started. */
void runtime_after_fork(void);
void runtime_after_bare_fork(void);

#endif

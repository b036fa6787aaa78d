/* Start-up and exit. */
#pragma once

#include "modes/mode.h"
#include "os/process.h"

#define EXPORT __attribute__((visibility("default")))

/* The first allocation can come before any constructor, the C library's included. So this begins as
 * a table whose `allocate` and `release` start Tenure, and which has nothing else. */
INTERNAL const struct mode *runtime_chosen_mode, starting_mode;
const struct mode *runtime_start(void);

ALWAYS_INLINE const struct mode *runtime_mode_or_starting(void) {
    return __atomic_load_n(&runtime_chosen_mode, __ATOMIC_ACQUIRE);
}

/* Starts Tenure if need be. */
ALWAYS_INLINE const struct mode *runtime_mode(void) {
    const struct mode *mode = runtime_mode_or_starting();
    return LIKELY(mode != &starting_mode) ? mode : runtime_start();
}

ALWAYS_INLINE bool runtime_collects(void) { return runtime_mode() == &collect_mode; }

/* If so the call wrappers have work to do. */
INTERNAL bool runtime_may_stop;
ALWAYS_INLINE bool runtime_stops_world(void) { return LOAD(runtime_may_stop); }

/* False in a child that only_pid leaves out. */
bool runtime_is_audited_process(void);

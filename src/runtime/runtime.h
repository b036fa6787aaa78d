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

#endif

/* A clock that counts allocations. A birth is its reading as a 15-bit floating-point number: exact
 * at first, and later to a thousandth. Threads add to it in steps of that size, so seldom meet. */
#pragma once

#include "base/bits.h"

INTERNAL unsigned births_latest;
INTERNAL THREAD_LOCAL size_t births_prepaid;

void births_advance(void);

ALWAYS_INLINE unsigned births_next(void) {
    if (UNLIKELY(!births_prepaid)) births_advance();
    births_prepaid--;
    return LOAD(births_latest);
}

/* Generation 0 is the latest sixteenth of all allocations, and generation 2 the earlier half. */
unsigned births_generation(unsigned birth);

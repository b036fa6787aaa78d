/* How much free memory stays resident. Pure arithmetic.
 *
 * An idle process runs no timer, so whatever is kept at the last free is kept indefinitely. The
 * allowance is therefore small, and grows only while the program keeps faulting back in the memory
 * that was released. */
#pragma once

#include "base/bits.h"

#define RETENTION_FLOOR (16 * MIB)

struct retention {
    size_t earned; /* allowance on top of the basic one */
    size_t dirtied_seen, cleaned_seen;
    size_t away;      /* released, and not faulted back in yet */
    size_t most_away; /* the size of the program's cycle */
    size_t refaulted;
    uint64_t last_active;
};

/* Takes the bytes ever made dirty and ever released for want of allowance, and the time in
 * nanoseconds. */
void retention_observe(struct retention *retention, size_t dirtied, size_t cleaned, uint64_t now);

static inline size_t retention_allowance(const struct retention *retention, size_t used_bytes) {
    return RETENTION_FLOOR + used_bytes / 8 + LOAD(retention->earned);
}

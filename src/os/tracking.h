/* Write tracking by asynchronous userfaultfd write protection (Linux 6.7).
 *
 * A write to a protected page, by the program or by the kernel, just removes the protection. Every
 * failure therefore leaves pages counting as written, which is slow and safe. */
#pragma once

#include "base/bits.h"

/* Call before each round of the others. Sets tracking up again if it was lost, proves it with a
 * real write, and returns whether it works. */
bool os_tracking_prepare(void);

/* Gives up all ranges. */
void os_tracking_forget(void);

/* Each range here lies within one private mapping. */

/* Whether we have tracked the range without a break. */
bool os_tracking_covers(uintptr_t start, uintptr_t end);

/* Starts to track a range, with every page counting as written. */
bool os_tracking_add(uintptr_t start, uintptr_t end);

void os_tracking_protect(uintptr_t start, uintptr_t end);

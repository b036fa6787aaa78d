/* A dangling pointer to a slot that is used again would hide the new block's leak. So the first
 * slots that a process frees are not reused. That makes short runs exact; a long one gets them
 * back, and then has the speed and the fragmentation that it would have in the other modes. */
#pragma once

#include "base/bits.h"

INTERNAL bool quarantine_is_over;

/* Takes a slot that has just been freed, unless it returns false. */
bool quarantine_take(void *block);

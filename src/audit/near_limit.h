/* Takes a snapshot while a process that is running into its limit on memory still has room for it.
 */
#pragma once

#include "base/bits.h"

/* Call when the program has been given more memory, of which it has yet to touch so many bytes. */
void near_limit_poll(size_t untouched_bytes);

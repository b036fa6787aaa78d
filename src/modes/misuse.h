/* What to do about a heap address that is not the start of a live block. */
#pragma once

#include "base/bits.h"

/* Aborts with a message, unless the collector is to blame for having reclaimed the block. Then it
 * stops the collector, and returns how many bytes may still be read there. */
__attribute__((cold)) size_t misuse_report(const char *function, void *pointer);

/* Call before a block is freed or resized. If it is a suspect, reclaiming stops. */
void misuse_check_suspect(const char *function, void *pointer);

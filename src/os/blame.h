/* Names a seccomp filter as the cause of a failure, in one line for each process. That includes a
 * filter that the process started with, of which only the errors that it gives are known. */
#pragma once

#include "base/bits.h"

/* OS_FILTER_OBSTACLE if there is a filter and filters give this error, or else `otherwise`. */
const char *os_blame(int error, const char *otherwise);

/* The same for a failure that no pause can do without. It decides what the one line is about. */
const char *os_blame_for_pauses(int error, const char *otherwise);

/* Whether to print a line with this reason, which is then taken as printed. */
bool os_reason_is_news(const char *why);

/* Prints "what: why", if that is news. */
void os_warn_of_loss(const char *what, const char *why);

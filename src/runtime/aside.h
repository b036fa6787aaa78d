/* Some calls go wrong only because the service thread is there. It is ended before such a call, and
 * started again afterwards with the caller's new namespaces and credentials. */
#pragma once

#include "base/bits.h"

/* Each returns whether the thread now stands aside, and leaves errno alone. */

/* The kernel lets only a lone thread change its user, mount or time namespace. And a thread that
 * stays behind keeps open whatever the program has unshared. */
bool aside_for_namespaces(void);

/* glibc changes IDs in every thread, and aborts unless all succeed or all fail. But capabilities
 * belong to one thread. */
bool aside_for_credentials(void);

void aside_end(void);

ALWAYS_INLINE void aside_end_if(const bool *is_aside) {
    if (UNLIKELY(*is_aside)) aside_end();
}

/* Lasts to the end of the enclosing block. */
#define STAND_ASIDE_IF(condition) \
    __attribute__((cleanup(aside_end_if), unused)) bool is_aside = (condition)

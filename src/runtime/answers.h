/* Does what a request from another process asks, and leaves the answer. */
#pragma once

#include <ucontext.h>

#include "base/bits.h"
#include "base/request.h"

/* Call from the work of pause_try_in_handler. Returns false, having done nothing, if there is
 * nowhere to put an answer. */
bool answers_give(uint32_t token, const ucontext_t *interrupted);

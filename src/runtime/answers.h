/* Does what a request from another process asks, and leaves the answer. */
#pragma once

#include <ucontext.h>

#include "base/bits.h"
#include "base/request.h"

/* Call from the work of pause_try_in_handler. Long work takes several calls with the same token. It
 * does nothing once that is answered, or if there is nowhere to put an answer. */
void answers_give(uint32_t token, const ucontext_t *interrupted);

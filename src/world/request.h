/* Work that arrives by the stop signal, from another process or from a timer, and is done in the
 * handler of whichever thread it was sent to. */
#pragma once

#include "os/signals.h"

/* Runs with every signal blocked, perhaps on a tiny stack or inside the allocator. `token` is the
 * request's, or 0 if this is the reminder that was asked for. */
typedef void request_handler(uint32_t token, const ucontext_t *interrupted);

/* Call from the constructor. Returns whether the signal is now caught for good. */
bool request_listen(request_handler *handler);

/* For the stop signal's handler. */
void request_receive(const siginfo_t *info, const ucontext_t *interrupted);

/* Has the handler called again on this thread, as soon as it is outside any critical section. */
void request_remind(void);

/* Keeps a stop from changing what the program's own signals do. Both functions run in the stop
 * signal's handler, with every signal blocked. */
#ifndef TENURE_OS_INTERRUPTION_H
#define TENURE_OS_INTERRUPTION_H

#include "os/signals.h"

/* The kernel gives a signal for the whole process to the main thread if it can. After a stop it
 * would go to whichever thread woke first, so the others wait a moment for it to be taken. */
void os_leave_signals_to_main(os_signal_set own_mask, os_signal_set main_mask);

/* Settles the system call that the stop interrupted, if any. It fails with EINTR if a signal of
 * the program's came meanwhile and would have ended it; else its wrapper is told to carry on. */
void os_settle_interrupted_call(ucontext_t *context);

static inline os_signal_set os_context_mask(const ucontext_t *context) {
    return context->uc_sigmask.__val[0];
}

#endif

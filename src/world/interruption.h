/* Keeps a stop from changing what the program's own signals do.
 *
 * A call that a stop interrupts is made again, by the kernel or by its wrapper. A signal of the
 * program's that comes before the call is back in the kernel must still end it. So each handler of
 * the program's runs through a relay, which sees to that. */
#pragma once

#include "os/signals.h"

/* The ticket of a stop signal that only interrupts. */
#define KICK_TICKET UINT32_MAX

/* The relay to install in place of a handler, and the reverse. Anything else maps to itself. */
sighandler_t interruption_relay_for(int signal, sighandler_t handler);
sighandler_t interruption_handler_behind(sighandler_t relay);

/* A wrapper that has counted itself in os_thread.retries calls this as it returns. */
void interruption_end_retry(void);

/* These three run with every signal blocked. */

/* The kernel gives a signal for the whole process to the main thread if it can. After a stop it
 * would go to whichever thread woke first, so the others wait a moment for it to be taken. */
void interruption_leave_to_main(os_signal_set own_mask, os_signal_set main_mask);

/* Tells the wrapper of the call that this signal interrupted, if any, whether to carry on. */
void interruption_settle(ucontext_t *context, bool is_kick);

/* A terminal's timeout starts anew when its read restarts, so frequent stops would put it off for
 * ever. This waits in that read's place, and passes further stop signals to `on_stop_signal`. */
void interruption_wait_for_terminal(ucontext_t *context, os_signal_handler *on_stop_signal);

static inline os_signal_set os_context_mask(const ucontext_t *context) {
    return context->uc_sigmask.__val[0];
}

/* Where threads get stopped, the program's signal handlers run through relays
 * (world/interruption.h). The program reads back only its own, and never audit mode's stand-ins for
 * the default action. */
#include "wait.h"

#include <signal.h>

#include "runtime/fatal_signals.h"

static sighandler_t to_install(int number, sighandler_t handler) {
    runtime_mode();
    return runtime_stops_world() ? interruption_relay_for(number, handler) : handler;
}

static sighandler_t to_report(sighandler_t handler) {
    return fatal_signals_is_stand_in(handler) ? SIG_DFL : interruption_handler_behind(handler);
}

static sighandler_t replace(sighandler_t (*install)(int, sighandler_t), int number,
                            sighandler_t handler) {
    sighandler_t before = install(number, to_install(number, handler));
    if (handler == SIG_DFL) fatal_signals_stand_in(number);
    return to_report(before);
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *before) {
    struct sigaction relayed;
    if (action) {
        relayed = *action;
        relayed.sa_handler = to_install(number, action->sa_handler);
    }
    int result = NEXT(sigaction)(number, action ? &relayed : NULL, before);
    if (result != 0) return result;
    if (action && relayed.sa_handler == SIG_DFL) fatal_signals_stand_in(number);
    if (before && fatal_signals_is_stand_in(before->sa_handler)) *before = (struct sigaction){0};
    if (before) before->sa_handler = to_report(before->sa_handler);
    return 0;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
    return replace(NEXT(signal), number, handler);
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) {
    return replace(NEXT(sysv_signal), number, handler);
}

/* What `signal` is called in a program compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return sysv_signal(number, handler);
}

/* Where threads get stopped, the program's signal handlers run through relays
 * (world/interruption.h). The program reads back only its own, and never audit mode's stand-ins for
 * the default action. */
#include "wait.h"

#include <signal.h>

#include "os/signal_stack.h"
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

/* glibc's other names for `signal`. */
sighandler_t bsd_signal(int number, sighandler_t handler);
EXPORT sighandler_t bsd_signal(int number, sighandler_t handler) { return signal(number, handler); }
EXPORT sighandler_t ssignal(int number, sighandler_t handler) { return signal(number, handler); }

/* Under another name, because the header declares it deprecated. */
sighandler_t set_or_hold(int number, sighandler_t handler) __asm__("sigset");
EXPORT sighandler_t set_or_hold(int number, sighandler_t handler) {
    return replace(next_function(NEXT_sigset), number, handler);
}

/* No stop may come between the call and the stand-in for a stack that is too small. */
EXPORT int sigaltstack(const stack_t *stack, stack_t *before) {
    runtime_mode();
    if (!runtime_stops_world()) return NEXT(sigaltstack)(stack, before);
    stack_t wanted = stack ? *stack : (stack_t){0};
    os_signal_set mask = stack ? os_signals_block(~0UL) : 0;
    int result = NEXT(sigaltstack)(stack, before);
    if (result == 0 && before) os_signal_stack_report(before);
    if (result == 0 && stack) os_signal_stack_note(&wanted);
    if (stack) os_signals_set_mask(mask);
    return result;
}

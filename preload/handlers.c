/* Where threads get stopped, the program's signal handlers run through relays (os/interruption.h).
 * The program reads back only its own. */
#include "wait.h"

#include <signal.h>

static sighandler_t to_install(int number, sighandler_t handler) {
    runtime_ensure_started();
    return runtime_collects() ? os_relay_for(number, handler) : handler;
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *before) {
    struct sigaction relayed;
    if (action) {
        relayed = *action;
        relayed.sa_handler = to_install(number, action->sa_handler);
    }
    int result = NEXT(sigaction)(number, action ? &relayed : NULL, before);
    if (result == 0 && before) before->sa_handler = os_handler_behind(before->sa_handler);
    return result;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
    return os_handler_behind(NEXT(signal)(number, to_install(number, handler)));
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) {
    return os_handler_behind(NEXT(sysv_signal)(number, to_install(number, handler)));
}

/* What `signal` is called in a program compiled as strict ISO C. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return sysv_signal(number, handler);
}

/* Signals as the kernel has them. libc's own functions hide the two that it keeps for itself. */
#ifndef TENURE_OS_SIGNALS_H
#define TENURE_OS_SIGNALS_H

#include <signal.h>

#include "os/call.h"

/* glibc sends this to every thread for setuid, so it lets none of them block it. */
enum { OS_STOP_SIGNAL = 33 };

typedef uint64_t os_signal_set;
typedef void os_signal_handler(int signal, siginfo_t *info, void *context);

struct os_signal_action {
    os_signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    os_signal_set mask;
};

static inline os_signal_set os_signal_bit(int signal) { return (os_signal_set)1 << (signal - 1); }

/* Returns the mask that was in force. */
static inline os_signal_set os_signals_block(os_signal_set set) {
    os_signal_set before = 0;
    os_call(rt_sigprocmask, SIG_BLOCK, &set, &before, sizeof set);
    return before;
}

static inline void os_signals_set_mask(os_signal_set set) {
    os_call(rt_sigprocmask, SIG_SETMASK, &set, NULL, sizeof set);
}

/* Only blocked signals are reported. */
static inline os_signal_set os_signals_pending(void) {
    os_signal_set pending = 0;
    os_call(rt_sigpending, &pending, sizeof pending);
    return pending;
}

/* Either action may be NULL. */
static inline bool os_signal_exchange(int signal, const struct os_signal_action *action,
                                      struct os_signal_action *before) {
    return os_call(rt_sigaction, signal, action, before, sizeof(os_signal_set)) == 0;
}

static inline struct os_signal_action os_signal_action(os_signal_handler *handler,
                                                       unsigned long flags, os_signal_set mask) {
    enum { HAS_RESTORER = 0x04000000 };
    return (struct os_signal_action){handler, flags | SA_SIGINFO | HAS_RESTORER,
                                     cpu_return_from_signal, mask};
}

/* Whether the action is something other than SIG_DFL and SIG_IGN. */
static inline bool os_signal_is_handled(const struct os_signal_action *action) {
    return (uintptr_t)action->handler > (uintptr_t)SIG_IGN;
}

/* Whether the signal comes from the thread's own instructions, as a rule. */
static inline bool os_signal_is_fault(int signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGTRAP || signal == SIGSYS || signal == SIGABRT;
}

#endif

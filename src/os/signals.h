/* Signals as the kernel has them. libc's own functions hide the two that it keeps for itself. */
#pragma once

#include <signal.h>

#include "os/cpu.h"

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
os_signal_set os_signals_block(os_signal_set set);
void os_signals_set_mask(os_signal_set set);
/* Only blocked signals are reported. */
os_signal_set os_signals_pending(void);

/* Either action may be NULL. */
bool os_signal_exchange(int signal, const struct os_signal_action *action,
                        struct os_signal_action *before);

static inline struct os_signal_action os_signal_action(os_signal_handler *handler,
                                                       unsigned long flags, os_signal_set mask) {
    return (struct os_signal_action){handler, flags | SA_SIGINFO | CPU_SIGNAL_HAS_RESTORER,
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

/* Sends to one thread, with `info` unless that is NULL. Returns 0 or -errno. */
long os_signal_send(int process_id, int thread_id, int signal, const siginfo_t *info);

/* Takes one of these signals off the queue if it comes within so many nanoseconds, or returns 0. */
int os_signal_take(os_signal_set set, siginfo_t *info, uint64_t patience);

/* A timer that sends the stop signal to a thread, or with 0 to any. Returns 1 + its ID, or 0. */
int os_timer_new(uint64_t value, int thread_id);
bool os_timer_set(int timer, uint64_t delay, uint64_t interval);
/* Both steps, for the calling thread. */
int os_timer_start(unsigned value, uint64_t interval);
void os_timer_stop(int timer);
/* The error that those calls give for senseless arguments: EINVAL, unless they are refused. */
int os_timer_refusal(void);

/* That of idle compaction, or 0: the only one that lasts. It needs the pause lock. */
INTERNAL int os_idle_timer;

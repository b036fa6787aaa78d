#include "runtime/fatal_signals.h"

#include "os/critical.h"
#include "os/filter.h"
#include "os/message.h"
#include "os/process.h"
#include "os/signal_stack.h"
#include "os/signals.h"
#include "runtime/ending.h"

static bool is_started;

static bool ends_process(int signal) {
    os_signal_set others = os_signal_bit(SIGKILL) | os_signal_bit(SIGSTOP) |
                           os_signal_bit(SIGCHLD) | os_signal_bit(SIGCONT) |
                           os_signal_bit(SIGTSTP) | os_signal_bit(SIGTTIN) |
                           os_signal_bit(SIGTTOU) | os_signal_bit(SIGURG) | os_signal_bit(SIGWINCH);
    /* Libraries look for an unused real-time signal in ways that we do not see. */
    if (signal < 1 || signal > SIGSYS || others & os_signal_bit(signal)) return false;
    /* The first process of a namespace ignores what it has no handler for. */
    return os_signal_is_fault(signal) || os_process_id() != 1;
}

static void on_fatal_signal(int signal, siginfo_t *info, void *argument) {
    ucontext_t *context = argument;
    if (os_thread.critical_depth && !os_signal_is_fault(signal)) {
        os_defer_signal(signal);
        return;
    }
    ending_report(CAUSE_SIGNAL, signal, context);
    /* It arrives as this returns, so a core dump shows the program where it was. */
    os_signal_exchange(signal, &(struct os_signal_action){0}, NULL);
    context->uc_sigmask.__val[0] &= ~os_signal_bit(signal);
    if (os_signal_send(os_process_id(), os_thread_id(), signal, info) != 0)
        os_signal_send(os_process_id(), os_thread_id(), signal, NULL);
}

void fatal_signals_stand_in(int signal) {
    struct os_signal_action action = {0};
    if (!is_started || LOAD(os_filter_bars_pauses) || !ends_process(signal) ||
        !os_signal_exchange(signal, NULL, &action) || action.handler)
        return;
    action =
        os_signal_action(on_fatal_signal, SA_ONSTACK | SA_RESTART, ~os_signal_bit(OS_STOP_SIGNAL));
    os_signal_exchange(signal, &action, NULL);
}

bool fatal_signals_is_stand_in(sighandler_t handler) {
    return (uintptr_t)handler == (uintptr_t)on_fatal_signal;
}

static void step_down(int signal) {
    struct os_signal_action action = {0};
    if (os_signal_exchange(signal, NULL, &action) && action.handler == on_fatal_signal)
        os_signal_exchange(signal, &(struct os_signal_action){0}, NULL);
}

void fatal_signals_review(void) {
    for (int signal = 1; is_started && signal <= SIGSYS; signal++)
        (LOAD(os_filter_bars_pauses) ? step_down : fatal_signals_stand_in)(signal);
}

/* A handler of the program's own may end the process unseen, as Go's does. */
static void report_before_abort(void) {
    struct os_signal_action action = {0};
    if (!LOAD(os_filter_bars_pauses) && os_signal_exchange(SIGABRT, NULL, &action) &&
        action.handler != on_fatal_signal)
        ending_report(CAUSE_SIGNAL, SIGABRT, NULL);
}

void fatal_signals_start(void) {
    os_before_abort = report_before_abort;
    is_started = true;
    fatal_signals_review();
    os_signal_stack_give();
}

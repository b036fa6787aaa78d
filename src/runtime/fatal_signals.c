#include "runtime/fatal_signals.h"

#include <sys/mman.h>

#include "os/critical.h"
#include "os/interruption.h"
#include "os/process.h"
#include "runtime/ending.h"

/* Far more than we need, since the program's own SA_ONSTACK handlers will run on it too. */
#define SPARE_STACK_BYTES (256 * KIB)

static bool is_started;
static THREAD_LOCAL void *spare_stack;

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
    if (os_call(rt_tgsigqueueinfo, os_process_id(), os_thread_id(), signal, info) != 0)
        os_call(tgkill, os_process_id(), os_thread_id(), signal);
}

void fatal_signals_stand_in(int signal) {
    struct os_signal_action action = {0};
    if (!is_started || !ends_process(signal) || !os_signal_exchange(signal, NULL, &action) ||
        action.handler)
        return;
    action =
        os_signal_action(on_fatal_signal, SA_ONSTACK | SA_RESTART, ~os_signal_bit(OS_STOP_SIGNAL));
    os_signal_exchange(signal, &action, NULL);
}

bool fatal_signals_is_stand_in(sighandler_t handler) {
    return (uintptr_t)handler == (uintptr_t)on_fatal_signal;
}

void fatal_signals_start(void) {
    is_started = true;
    for (int signal = 1; signal < NSIG; signal++) fatal_signals_stand_in(signal);
    fatal_signals_give_stack();
}

/* It is no area, because a stop leaves the thread's registers there for the collector to find. */
void fatal_signals_give_stack(void) {
    stack_t stack = {0};
    if (spare_stack || os_call(sigaltstack, NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
        return;
    long start = os_call(mmap, NULL, SPARE_STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (start < 0) return;
    spare_stack = (void *)start;
    os_call(sigaltstack, &((stack_t){.ss_sp = spare_stack, .ss_size = SPARE_STACK_BYTES}), NULL);
}

void fatal_signals_take_stack(void) {
    stack_t stack = {0};
    if (!spare_stack || os_call(sigaltstack, NULL, &stack) != 0) return;
    if (stack.ss_sp == spare_stack &&
        os_call(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        return;
    os_call(munmap, spare_stack, SPARE_STACK_BYTES);
    spare_stack = NULL;
}

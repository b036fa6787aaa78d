#include "world/interruption.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "os/clock.h"
#include "os/critical.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/socket.h"
#include "os/terminal.h"

/* A signal for this thread alone looks the same and is never taken, so the wait is short. */
enum { MAIN_THREAD_CHECKS = 20 };
#define MAIN_THREAD_CHECK_INTERVAL (100 * MICROSECOND)

#define KICK_INTERVAL (200 * MICROSECOND)

/* Input is late by at most this, which is about two characters at 9600 baud. */
#define TERMINAL_CHECK_INTERVAL (2 * MILLISECOND)

static os_signal_set signals_due(os_signal_set mask) {
    return os_signals_pending() & ~mask & ~os_signal_bit(OS_STOP_SIGNAL);
}

static bool any_is_handled(os_signal_set due) {
    for (; due; due &= due - 1) {
        struct os_signal_action action = {0};
        os_signal_exchange((int)lowest_bit(due) + 1, NULL, &action);
        if (os_signal_is_handled(&action)) return true;
    }
    return false;
}

void interruption_leave_to_main(os_signal_set own_mask, os_signal_set main_mask) {
    uint32_t never = 0;
    for (int check = 0;
         check < MAIN_THREAD_CHECKS && any_is_handled(signals_due(own_mask | main_mask)); check++)
        os_wait(&never, 0, MAIN_THREAD_CHECK_INTERVAL);
}

/* The calls that wait, and that a handler without SA_RESTART ends. Others restart regardless. */
static bool restarting_call_can_fail(const ucontext_t *context) {
    static const short calls[] = {
        SYS_read,     SYS_readv,  SYS_write,   SYS_writev,   SYS_recvfrom,     SYS_recvmsg,
        SYS_recvmmsg, SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_accept,       SYS_accept4,
        SYS_connect,  SYS_wait4,  SYS_waitid,  SYS_open,     SYS_openat,       SYS_flock,
        SYS_fcntl,    SYS_ioctl,  SYS_splice,  SYS_sendfile, SYS_mq_timedsend, SYS_mq_timedreceive,
    };
    long call = cpu_restarting_call(context);
    if (call == SYS_futex) {
        long operation = cpu_call_argument(context, 1) & FUTEX_CMD_MASK;
        return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    }
    for (size_t index = 0; index < COUNT_OF(calls); index++)
        if (call == calls[index]) return true;
    return false;
}

void interruption_settle(ucontext_t *context, bool is_kick) {
    if (cpu_call_was_cut_short(context)) {
        os_thread.was_cut_short = !is_kick;
        os_thread.cut_short_argument = (uint32_t)cpu_call_argument(context, 0);
        os_thread.cut_short_mask = os_context_mask(context);
    }
    if (!restarting_call_can_fail(context)) return;
    os_thread.restart_at = cpu_stack_pointer(context);
    if (is_kick && os_thread.retries) cpu_end_restarting_call(context, -EINTR);
}

/* Real-time signals are left in their queue, to keep their order. */
static void await_signal(ucontext_t *context, os_signal_handler *on_stop_signal) {
    os_signal_set unqueued = os_signal_bit(OS_STOP_SIGNAL + 1) - 1;
    siginfo_t info;
    int signal =
        os_signal_take(unqueued & ~os_context_mask(context), &info, TERMINAL_CHECK_INTERVAL);
    if (signal == OS_STOP_SIGNAL)
        on_stop_signal(signal, &info, context);
    else if (signal)
        os_signal_send(os_process_id(), os_thread_id(), signal, &info);
}

static bool is_restarting_read(const ucontext_t *context) {
    long call = cpu_restarting_call(context);
    return call == SYS_read || call == SYS_readv;
}

/* Signals are taken here and not let in, since a signal stack may have room for only one frame. */
void interruption_wait_for_terminal(ucontext_t *context, os_signal_handler *on_stop_signal) {
    if (!is_restarting_read(context)) return;
    int descriptor = (int)cpu_call_argument(context, 0);
    struct terminal_reads reads = os_terminal_reads(descriptor);
    if (reads.minimum || !reads.timeout || !os_is_blocking(descriptor)) return;
    uint64_t deadline = (os_thread.wait_start ? os_thread.wait_start : os_now()) + reads.timeout;
    while (is_restarting_read(context) && !os_is_readable(descriptor)) {
        os_signal_set due = signals_due(os_context_mask(context));
        if (any_is_handled(due)) return;
        if (due) { /* They are ignored, or suspend or end the process. */
            os_signals_set_mask(~due);
            os_signals_set_mask(~0UL);
        }
        if (os_now() < deadline)
            await_signal(context, on_stop_signal);
        else
            cpu_end_restarting_call(context, 0);
    }
}

/* The wrapper has decided to call again and cannot be told otherwise, so the call is interrupted
 * once it has been made. */
static void start_kicking(void) {
    if (!os_thread.kick_timer) os_thread.kick_timer = os_timer_start(KICK_TICKET, KICK_INTERVAL);
}

static void stop_kicking(void) {
    os_timer_stop(__atomic_exchange_n(&os_thread.kick_timer, 0, __ATOMIC_RELAXED));
}

void interruption_end_retry(void) {
    STORE(os_thread.retries, os_thread.retries - 1);
    COMPILER_BARRIER();
    if (!os_thread.retries) stop_kicking();
}

static bool restarts_calls(int signal) {
    struct os_signal_action action = {0};
    os_signal_exchange(signal, NULL, &action);
    return action.flags & SA_RESTART;
}

/* Each relay is tied to one handler for good. So no table of signals has to be kept in step with
 * the kernel's, through races, vfork and handlers that chain to one another. */
enum { RELAYS = 64 };
static sighandler_t handlers[RELAYS];

static void call_handler(size_t index, int signal, siginfo_t *info, void *context) {
    ((os_signal_handler *)(void (*)(void))LOAD(handlers[index]))(signal, info, context);
}

NEVER_INLINE static void run_relay(size_t index, int signal, siginfo_t *info, void *context) {
    /* The handler may never return, so it runs as if outside any wrapper. */
    unsigned retries = __atomic_exchange_n(&os_thread.retries, 0, __ATOMIC_RELAXED);
    bool was_kicking = os_thread.kick_timer;
    stop_kicking();
    os_thread.handlers_run++;
    os_thread.wait_start = 0;
    bool call_has_ended = cpu_call_was_cut_short(context);
    uintptr_t restart_at = __atomic_exchange_n(&os_thread.restart_at, 0, __ATOMIC_RELAXED);
    if (restart_at == cpu_stack_pointer(context) && restarting_call_can_fail(context)) {
        if (!restarts_calls(signal)) cpu_end_restarting_call(context, -EINTR);
        call_has_ended = true;
    }
    call_handler(index, signal, info, context);
    STORE(os_thread.retries, retries);
    if (retries && (was_kicking || !call_has_ended)) start_kicking();
}

/* The kernel passes all three arguments, whether or not SA_SIGINFO asked for them. A program that
 * found a relay by a raw system call and chains to it may not, so the frame is checked. */
#define DEFINE_RELAY(index)                                                     \
    static void relay_##index(int signal, siginfo_t *info, void *context) {     \
        bool from_kernel = cpu_is_signal_frame(context, __builtin_dwarf_cfa()); \
        (from_kernel ? run_relay : call_handler)(index, signal, info, context); \
    }
#define RELAY_ADDRESS(index) (sighandler_t)(void (*)(void)) relay_##index,
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_RELAY(X) \
    EIGHT(X, 00)      \
    EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05) EIGHT(X, 06) EIGHT(X, 07)

EACH_RELAY(DEFINE_RELAY)
static const sighandler_t relays[RELAYS] = {EACH_RELAY(RELAY_ADDRESS)};

sighandler_t interruption_relay_for(int signal, sighandler_t handler) {
    /* A fault interrupts no call. */
    if (os_signal_is_fault(signal) || (intptr_t)handler < (intptr_t)PAGE_BYTES) return handler;
    for (size_t index = 0; index < RELAYS; index++) {
        sighandler_t found = NULL;
        if (__atomic_compare_exchange_n(&handlers[index], &found, handler, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED) ||
            found == handler)
            return relays[index];
    }
    return handler;
}

sighandler_t interruption_handler_behind(sighandler_t relay) {
    for (size_t index = 0; index < RELAYS; index++)
        if (relays[index] == relay) return LOAD(handlers[index]);
    return relay;
}

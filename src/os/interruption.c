#include "os/interruption.h"

#include <errno.h>
#include <linux/futex.h>

#include "os/clock.h"
#include "os/critical.h"
#include "os/lock.h"

/* A signal for this thread alone looks the same and is never taken, so the wait is short. */
enum { MAIN_THREAD_CHECKS = 20 };
#define MAIN_THREAD_CHECK_INTERVAL (100 * MICROSECOND)

enum arrival { NO_HANDLER_DUE, RESTARTING_HANDLER_DUE, INTERRUPTING_HANDLER_DUE };

static enum arrival pending_arrival(os_signal_set mask) {
    enum arrival arrival = NO_HANDLER_DUE;
    os_signal_set due = os_signals_pending() & ~mask & ~os_signal_bit(OS_STOP_SIGNAL);
    for (; due; due &= due - 1) {
        struct os_signal_action action = {0};
        os_signal_exchange((int)lowest_bit(due) + 1, NULL, &action);
        if (!os_signal_is_handled(&action)) continue;
        if (!(action.flags & SA_RESTART)) return INTERRUPTING_HANDLER_DUE;
        arrival = RESTARTING_HANDLER_DUE;
    }
    return arrival;
}

void os_leave_signals_to_main(os_signal_set own_mask, os_signal_set main_mask) {
    uint32_t never = 0;
    for (int check = 0; check < MAIN_THREAD_CHECKS && pending_arrival(own_mask | main_mask);
         check++)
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

void os_settle_interrupted_call(ucontext_t *context) {
    os_signal_set mask = os_context_mask(context);
    if (cpu_call_was_cut_short(context)) {
        os_thread.cut_short_at = pending_arrival(mask) ? 0 : cpu_stack_pointer(context);
    } else if (restarting_call_can_fail(context) &&
               pending_arrival(mask) == INTERRUPTING_HANDLER_DUE) {
        os_thread.cut_short_at = 0;
        cpu_fail_restarting_call(context, EINTR);
    }
}

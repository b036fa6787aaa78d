#include "os/signals.h"

#include <limits.h>

#include "os/call.h"
#include "os/clock.h"
#include "os/process.h"

PER_PROCESS int os_idle_timer;

os_signal_set os_signals_block(os_signal_set set) {
    os_signal_set before = 0;
    os_call(rt_sigprocmask, SIG_BLOCK, &set, &before, sizeof set);
    return before;
}

void os_signals_set_mask(os_signal_set set) {
    os_call(rt_sigprocmask, SIG_SETMASK, &set, NULL, sizeof set);
}

os_signal_set os_signals_pending(void) {
    os_signal_set pending = 0;
    os_call(rt_sigpending, &pending, sizeof pending);
    return pending;
}

bool os_signal_exchange(int signal, const struct os_signal_action *action,
                        struct os_signal_action *before) {
    return os_call(rt_sigaction, signal, action, before, sizeof(os_signal_set)) == 0;
}

long os_signal_send(int process_id, int thread_id, int signal, const siginfo_t *info) {
    return info ? os_call(rt_tgsigqueueinfo, process_id, thread_id, signal, info)
                : os_call(tgkill, process_id, thread_id, signal);
}

int os_signal_take(os_signal_set set, siginfo_t *info, uint64_t patience) {
    struct timespec time = os_timespec(patience);
    long signal = os_call(rt_sigtimedwait, &set, info, &time, sizeof set);
    return signal < 0 ? 0 : (int)signal;
}

int os_timer_new(uint64_t value, int thread_id) {
    struct sigevent event = {.sigev_notify = thread_id ? SIGEV_THREAD_ID : SIGEV_SIGNAL,
                             .sigev_signo = OS_STOP_SIGNAL};
    event.sigev_value.sival_ptr = (void *)value;
    event._sigev_un._tid = thread_id;
    int timer = 0;
    if (!os_call_is_allowed(timer_delete)) return 0;
    return os_call(timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 ? timer + 1 : 0;
}

bool os_timer_set(int timer, uint64_t delay, uint64_t interval) {
    struct itimerspec times = {os_timespec(interval), os_timespec(delay)};
    return timer && os_call(timer_settime, timer - 1, 0, &times, NULL) == 0;
}

int os_timer_start(unsigned value, uint64_t interval) {
    int timer = os_timer_new(value, os_thread_id());
    os_timer_set(timer, interval, interval);
    return timer;
}

int os_timer_refusal(void) {
    long result = os_call(timer_create, INT_MAX);
    if (result == -EINVAL) result = os_call(timer_settime, -1);
    if (result == -EINVAL && !os_call_is_allowed(timer_delete)) result = -EPERM;
    return (int)-result;
}

void os_timer_stop(int timer) {
    if (timer) os_call(timer_delete, timer - 1);
}

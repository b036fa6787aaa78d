#include "os/signals.h"

#include "os/call.h"
#include "os/clock.h"
#include "os/process.h"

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

int os_timer_start(unsigned value, uint64_t interval) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = OS_STOP_SIGNAL};
    event.sigev_value.sival_int = (int)value;
    event._sigev_un._tid = os_thread_id();
    int timer = 0;
    if (os_call(timer_create, CLOCK_MONOTONIC, &event, &timer) != 0) return 0;
    struct itimerspec times = {os_timespec(interval), os_timespec(interval)};
    os_call(timer_settime, timer, 0, &times, NULL);
    return timer + 1;
}

void os_timer_stop(int timer) {
    if (timer) os_call(timer_delete, timer - 1);
}

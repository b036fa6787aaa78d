/* Sleeps, which run their full time however often the world is stopped. */
#include "wait.h"

#include <threads.h>
#include <unistd.h>

static int sleep_on(clockid_t clock, int flags, const struct timespec *time,
                    struct timespec *remaining) {
    bool relative = !(flags & TIMER_ABSTIME);
    WAIT(wait, relative);
    struct timespec left = {0}, retry;
    int error = NEXT(clock_nanosleep)(clock, flags, time, &left);
    while (error == EINTR && wait_was_stopped(&wait)) {
        /* The kernel's figure includes the timer's slack, so by itself it might never reach 0. */
        retry =
            wait_clock_elapses(clock) ? os_timespec(wait_left(&wait, os_nanoseconds(time))) : left;
        if (relative && !os_nanoseconds(&retry)) return 0;
        error = NEXT(clock_nanosleep)(clock, flags, relative ? &retry : time, &left);
    }
    if (error == EINTR && relative && remaining) *remaining = left;
    return error;
}

static int sleep_for(const struct timespec *time, struct timespec *remaining) {
    int error = sleep_on(CLOCK_REALTIME, 0, time, remaining);
    if (error) errno = error;
    return error ? -1 : 0;
}

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                           struct timespec *remaining) {
    return (runtime_stops_world() ? sleep_on : NEXT(clock_nanosleep))(clock, flags, time,
                                                                      remaining);
}

EXPORT int nanosleep(const struct timespec *time, struct timespec *remaining) {
    return (runtime_stops_world() ? sleep_for : NEXT(nanosleep))(time, remaining);
}

EXPORT int usleep(useconds_t microseconds) {
    if (!runtime_stops_world()) return NEXT(usleep)(microseconds);
    struct timespec time = os_timespec(microseconds * MICROSECOND);
    return sleep_for(&time, NULL);
}

EXPORT unsigned sleep(unsigned seconds) {
    if (!runtime_stops_world()) return NEXT(sleep)(seconds);
    struct timespec time = {seconds, 0};
    return sleep_for(&time, &time) ? (unsigned)time.tv_sec : 0;
}

EXPORT int thrd_sleep(const struct timespec *time, struct timespec *remaining) {
    if (!runtime_stops_world()) return NEXT(thrd_sleep)(time, remaining);
    int error = sleep_on(CLOCK_REALTIME, 0, time, remaining);
    return !error ? 0 : error == EINTR ? -1 : -2;
}

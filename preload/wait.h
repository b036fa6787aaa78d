/* What the call wrappers share. Where the world gets stopped, a stop can end a waiting call early,
 * and its wrapper then makes it again with the time or the bytes that remain. Elsewhere each
 * wrapper is a jump to the next definition. */
#pragma once

/* These files define the functions that fortified headers would define inline. */
#undef _FORTIFY_SOURCE

#include <errno.h>

#include "os/clock.h"
#include "os/critical.h"
#include "os/next.h"
#include "runtime/runtime.h"
#include "world/interruption.h"

struct wait {
    uint64_t start;
    int program_errno;
    unsigned handlers_run;
    bool is_retrying;
    const long *argument; /* the first of the system call, where that is known */
};

static inline uint64_t wait_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return os_nanoseconds(&now);
}

ALWAYS_INLINE struct wait wait_begin(bool timed) {
    struct wait wait = {timed ? wait_clock() : 0, errno, LOAD(os_thread.handlers_run), false, NULL};
    STORE(os_thread.was_cut_short, false);
    STORE(os_thread.wait_start, wait.start);
    return wait;
}

ALWAYS_INLINE void wait_end(struct wait *wait) {
    STORE(os_thread.wait_start, 0);
    if (UNLIKELY(wait->is_retrying)) interruption_end_retry();
}

#define WAIT(name, timed) struct wait name __attribute__((cleanup(wait_end))) = wait_begin(timed)

/* Whether a stop, and no signal of the program's, arrived during the call just made. Relays count
 * the handlers that run. A stop of a call that one without a relay makes does not count either: it
 * has other signals blocked, or after a wait under a mask of its own, another first argument. */
ALWAYS_INLINE bool wait_was_stopped(struct wait *wait) {
    if (LIKELY(!LOAD(os_thread.was_cut_short))) return false;
    STORE(os_thread.was_cut_short, false);
    COMPILER_BARRIER();
    if (LOAD(os_thread.cut_short_mask) != os_signals_block(0) ||
        (wait->argument && (uint32_t)*wait->argument != LOAD(os_thread.cut_short_argument)))
        return false;
    /* A handler that runs before the count below is seen there, and a later one sees this. */
    if (!wait->is_retrying) STORE(os_thread.retries, os_thread.retries + 1);
    wait->is_retrying = true;
    COMPILER_BARRIER();
    return LOAD(os_thread.handlers_run) == wait->handlers_run;
}

/* For a call that has just returned `result`. If it is to be made again, errno is put back. */
ALWAYS_INLINE bool wait_goes_on(struct wait *wait, long result) {
    if (LIKELY(result != -1) || errno != EINTR || !wait_was_stopped(wait)) return false;
    errno = wait->program_errno;
    return true;
}

static inline uint64_t wait_left(const struct wait *wait, uint64_t nanoseconds) {
    return excess_over(nanoseconds, wait_clock() - wait->start);
}

/* Whether the clock runs as wait_clock does. */
static inline bool wait_clock_elapses(clockid_t clock) {
    return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}

ALWAYS_INLINE int milliseconds_left(const struct wait *wait, int timeout) {
    if (!wait || timeout <= 0) return timeout;
    return (int)((wait_left(wait, (uint64_t)timeout * MILLISECOND) + MILLISECOND - 1) /
                 MILLISECOND);
}

ALWAYS_INLINE const struct timespec *
time_left(const struct wait *wait, const struct timespec *timeout, struct timespec *left) {
    if (!wait || !timeout) return timeout;
    *left = os_timespec(wait_left(wait, os_nanoseconds(timeout)));
    return left;
}

/* Makes `call` until no stop interrupts it. Its arguments may use `again`, which is NULL the first
 * time and then points to the wait. */
#define RETURN_RETRIED(timed, call) RETURN_RETRIED_AS(NULL, timed, call)
/* The same for a call that sets a signal mask while it waits. */
#define RETURN_RETRIED_MASKED(first_argument, timed, call) \
    RETURN_RETRIED_AS(&(long){(long)(first_argument)}, timed, call)

#define RETURN_RETRIED_AS(known_argument, timed, call)          \
    const struct wait *again = NULL;                            \
    if (!runtime_stops_world()) return call;                    \
    WAIT(wait, timed);                                          \
    wait.argument = known_argument;                             \
    __typeof__(call) result;                                    \
    while (wait_goes_on(&wait, result = (call))) again = &wait; \
    (void)again;                                                \
    return result

__attribute__((noreturn)) void buffer_overflow_detected(void) __asm__("__chk_fail");

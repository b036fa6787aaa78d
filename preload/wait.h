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
};

static inline uint64_t wait_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return os_nanoseconds(&now);
}

ALWAYS_INLINE struct wait wait_begin(bool timed) {
    struct wait wait = {timed ? wait_clock() : 0, errno, LOAD(os_thread.handlers_run), false};
    STORE(os_thread.cut_short_at, 0);
    return wait;
}

ALWAYS_INLINE void wait_end(struct wait *wait) {
    if (UNLIKELY(wait->is_retrying)) interruption_end_retry();
}

#define WAIT(name, timed) struct wait name __attribute__((cleanup(wait_end))) = wait_begin(timed)

/* Whether a stop, and no signal of the program's, arrived during the call just made. A call made in
 * a handler does not count, and is further down the stack than this. */
ALWAYS_INLINE bool wait_was_stopped(struct wait *wait) {
    enum { SMALLEST_SIGNAL_FRAME = 1024 };
    if (LIKELY(!LOAD(os_thread.cut_short_at))) return false;
    uintptr_t at = __atomic_exchange_n(&os_thread.cut_short_at, 0, __ATOMIC_RELAXED);
    if ((uintptr_t)__builtin_frame_address(0) - at >= SMALLEST_SIGNAL_FRAME) return false;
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

/* Makes `call` until no stop interrupts it. Its arguments may use `again`, which is NULL the first
 * time and then points to the wait. */
#define RETURN_RETRIED(timed, call)                             \
    const struct wait *again = NULL;                            \
    if (!runtime_stops_world()) return call;                    \
    WAIT(wait, timed);                                          \
    __typeof__(call) result;                                    \
    while (wait_goes_on(&wait, result = (call))) again = &wait; \
    (void)again;                                                \
    return result

__attribute__((noreturn)) void buffer_overflow_detected(void) __asm__("__chk_fail");

#include "wait.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/memory.h"
#include "raw_waits.h"

/* A timeout needs no care if there is none, it is a deadline, or the kernel counts it down. */
struct timeout {
    enum { NO_WAIT, NEEDS_NO_CARE, IN_MILLISECONDS, IN_TIMESPEC } form;
    int index; /* among the arguments */
};

/* Only the waits that the kernel does not restart. */
static struct timeout timeout_of(long number, const long argument[6]) {
    switch (number) {
    case SYS_futex: {
        long operation = argument[1] & FUTEX_CMD_MASK;
        if (!argument[3] || (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)) break;
        return (struct timeout){operation == FUTEX_WAIT ? IN_TIMESPEC : NEEDS_NO_CARE, 3};
    }
    case SYS_clock_nanosleep:
        if (argument[1] & TIMER_ABSTIME) return (struct timeout){NEEDS_NO_CARE, 0};
        if (!wait_clock_elapses((clockid_t)argument[0])) break;
        return (struct timeout){IN_TIMESPEC, 2};
    case SYS_nanosleep:
        return (struct timeout){IN_TIMESPEC, 0};
    case SYS_rt_sigtimedwait:
        return (struct timeout){IN_TIMESPEC, 2};
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return (struct timeout){IN_TIMESPEC, 3};
    case SYS_io_getevents:
        return (struct timeout){IN_TIMESPEC, 4};
    case SYS_poll:
        return (struct timeout){IN_MILLISECONDS, 2};
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (struct timeout){IN_MILLISECONDS, 3};
    case SYS_select:
    case SYS_pselect6:
    case SYS_ppoll:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_semop:
    case SYS_msgrcv:
    case SYS_msgsnd:
        return (struct timeout){NEEDS_NO_CARE, 0};
    default:
        break;
    }
    return (struct timeout){NO_WAIT, 0};
}

static long call(long number, const long argument[6]) {
    return NEXT(syscall)(number, argument[0], argument[1], argument[2], argument[3], argument[4],
                         argument[5]);
}

long pass_on_raw_call(long number, const long argument[6]) {
    struct timeout timeout = timeout_of(number, argument);
    if (timeout.form == NO_WAIT || !runtime_stops_world()) return call(number, argument);
    WAIT(wait, timeout.form != NEEDS_NO_CARE);
    long again[6], result, asked = argument[timeout.index];
    memcpy(again, argument, sizeof again);
    wait.argument = again;
    /* A sleep may store the time that remains over the time that was asked for. */
    struct timespec whole = {0}, left;
    bool has_time = timeout.form == IN_TIMESPEC && asked;
    bool is_overwritten = has_time && argument[timeout.index + 1] == asked &&
                          (number == SYS_nanosleep || number == SYS_clock_nanosleep);
    if (is_overwritten && os_memory_is_readable((uintptr_t)asked))
        whole = *(const struct timespec *)asked;
    while (wait_goes_on(&wait, result = call(number, again))) {
        if (has_time)
            again[timeout.index] =
                (long)time_left(&wait, is_overwritten ? &whole : (const void *)asked, &left);
        if (timeout.form == IN_MILLISECONDS)
            again[timeout.index] = milliseconds_left(&wait, (int)asked);
    }
    return result;
}

/* Time in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

/* Saturates after about 290 years. */
static inline uint64_t os_nanoseconds(const struct timespec *time) {
    if ((uint64_t)time->tv_sec >= INT64_MAX / SECOND) return INT64_MAX;
    return (uint64_t)time->tv_sec * SECOND + (uint64_t)time->tv_nsec;
}

static inline struct timespec os_timespec(uint64_t nanoseconds) {
    return (struct timespec){(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
}

/* Never goes through an interposed clock_gettime, which may allocate. */
uint64_t os_time_on(clockid_t clock);
static inline uint64_t os_now(void) { return os_time_on(CLOCK_MONOTONIC); }
static inline uint64_t os_thread_time(void) { return os_time_on(CLOCK_THREAD_CPUTIME_ID); }

/* The same without entering the kernel, if it can. */
uint64_t os_now_cheaply(void);

#include "os/lock.h"

#include <linux/futex.h>

#include "os/call.h"
#include "os/clock.h"

/* A few microseconds: longer than a batch takes, shorter than a sleep and a wake. */
enum { SPINS = 200 };

/* A holder's seccomp filter may forbid it to wake anybody. */
#define LONGEST_SLEEP (100 * MILLISECOND)

THREAD_LOCAL struct os_thread os_thread;

void os_wait(uint32_t *word, uint32_t expected, uint64_t nanoseconds) {
    struct timespec timeout = os_timespec(nanoseconds);
    os_call(futex, word, FUTEX_WAIT_PRIVATE, expected, nanoseconds ? &timeout : NULL);
}

void os_wake(uint32_t *word, int threads) { os_call(futex, word, FUTEX_WAKE_PRIVATE, threads); }

void lock_wait(struct lock *lock) {
    for (int spin = 0; spin < SPINS; spin++) {
        if (LOAD(lock->state) == LOCK_FREE && lock_try(lock)) return;
        cpu_relax();
    }
    while (__atomic_exchange_n(&lock->state, LOCK_HAS_SLEEPERS, __ATOMIC_ACQUIRE) != LOCK_FREE)
        os_wait(&lock->state, LOCK_HAS_SLEEPERS, LONGEST_SLEEP);
}

bool lock_acquire_within(struct lock *lock, uint64_t nanoseconds) {
    uint64_t start = os_now();
    while (__atomic_exchange_n(&lock->state, LOCK_HAS_SLEEPERS, __ATOMIC_ACQUIRE) != LOCK_FREE) {
        uint64_t left = excess_over(nanoseconds, os_now() - start);
        if (!left) return false;
        os_wait(&lock->state, LOCK_HAS_SLEEPERS, min_size(left, LONGEST_SLEEP));
    }
    LOCK_SET_OWNER(lock, &os_thread);
    return true;
}

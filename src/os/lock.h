/* A mutex that spins briefly and then sleeps. A zeroed one is free. */
#ifndef TENURE_OS_LOCK_H
#define TENURE_OS_LOCK_H

#include "os/critical.h"

enum { LOCK_FREE, LOCK_HELD, LOCK_HAS_SLEEPERS };

struct lock {
    uint32_t state;
};

/* Sleeps while *word is `expected`, for at most this long if it is not 0. May return early. */
void os_wait(uint32_t *word, uint32_t expected, uint64_t nanoseconds);
void os_wake(uint32_t *word, int threads);

void lock_wait(struct lock *lock);

/* For a lock that the collector holds while it stops the world: its waiters must be stoppable. */
static inline void lock_acquire_stoppable(struct lock *lock) {
    uint32_t expected = LOCK_FREE;
    if (UNLIKELY(!__atomic_compare_exchange_n(&lock->state, &expected, LOCK_HELD, false,
                                              __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)))
        lock_wait(lock);
}

/* The same, but gives up after this long. */
bool lock_acquire_within(struct lock *lock, uint64_t nanoseconds);

static inline void lock_release_stoppable(struct lock *lock) {
    if (UNLIKELY(__atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELEASE) != LOCK_HELD))
        os_wake(&lock->state, 1);
}

/* Holding any other lock is a critical section, so in a stopped world all of them are free. */
static inline void lock_acquire(struct lock *lock) {
    os_critical_enter();
    lock_acquire_stoppable(lock);
}

static inline void lock_release(struct lock *lock) {
    lock_release_stoppable(lock);
    os_critical_leave();
}

#endif

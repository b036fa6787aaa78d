/* A mutex that spins briefly and then sleeps. A zeroed one is free. */
#pragma once

#include "os/critical.h"
#include "os/message.h"

enum { LOCK_FREE, LOCK_HELD, LOCK_HAS_SLEEPERS };

struct lock {
    uint32_t state;
#ifdef CHECK_LOCKS
    const struct os_thread *owner;
#endif
};

/* The builds for tests check each precondition. Stopping the world is as good as any lock. */
#ifdef CHECK_LOCKS
#define ASSERT_LOCKED(lock) CHECK(LOAD((lock)->owner) == &os_thread || os_thread.has_stopped_world)
#define ASSERT_WORLD_STOPPED() CHECK(os_thread.has_stopped_world)
#define LOCK_SET_OWNER(lock, thread) STORE((lock)->owner, thread)
#else
#define ASSERT_LOCKED(lock) (void)(lock)
#define ASSERT_WORLD_STOPPED() (void)0
#define LOCK_SET_OWNER(lock, thread) (void)0
#endif

/* Sleeps while *word is `expected`, for at most this long if it is not 0. May return early. */
void os_wait(uint32_t *word, uint32_t expected, uint64_t nanoseconds);
void os_wake(uint32_t *word, int threads);

static inline void os_sleep(uint64_t nanoseconds) { os_wait(&(uint32_t){0}, 0, nanoseconds); }

void lock_wait(struct lock *lock);

static inline bool lock_try(struct lock *lock) {
    uint32_t expected = LOCK_FREE;
    return __atomic_compare_exchange_n(&lock->state, &expected, LOCK_HELD, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

/* For a lock that may be held while the world is being stopped: its waiters must be stoppable. */
static inline void lock_acquire_stoppable(struct lock *lock) {
    if (UNLIKELY(!lock_try(lock))) lock_wait(lock);
    LOCK_SET_OWNER(lock, &os_thread);
}

/* The same, but gives up after this long. */
bool lock_acquire_within(struct lock *lock, uint64_t nanoseconds);

static inline void lock_release_stoppable(struct lock *lock) {
    LOCK_SET_OWNER(lock, NULL);
    if (UNLIKELY(__atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELEASE) != LOCK_HELD))
        os_wake(&lock->state, 1);
}

/* Holding any other lock is a critical section. So in a stopped world one can be held only by the
 * stopping thread, if it is dying inside the allocator, and that does not wait for itself. */
static inline void lock_acquire(struct lock *lock) {
    os_critical_enter();
    if (UNLIKELY(!lock_try(lock)) && !os_thread.has_stopped_world) lock_wait(lock);
    LOCK_SET_OWNER(lock, &os_thread);
}

static inline bool lock_acquire_if_free(struct lock *lock) {
    os_critical_enter();
    bool is_taken = LOAD(lock->state) == LOCK_FREE && lock_try(lock);
    if (is_taken) LOCK_SET_OWNER(lock, &os_thread);
    if (!is_taken) os_critical_leave();
    return is_taken;
}

static inline void lock_release(struct lock *lock) {
    lock_release_stoppable(lock);
    os_critical_leave();
}

/* Waits for descriptors, signals and semaphores, which the kernel ends at any handler, even one
 * with SA_RESTART. */
#include "wait.h"

#include <aio.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/msg.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <unistd.h>

#include "os/signals.h"
#include "roots/kernel.h"

/* sigfillset leaves the stop signal out, but a set filled by memset would hold it up or eat it. */
static const sigset_t *without_stop_signal(const sigset_t *set, sigset_t *copy) {
    if (!set || !runtime_stops_world()) return set;
    copy->__val[0] = set->__val[0] & ~os_signal_bit(OS_STOP_SIGNAL);
    return copy;
}

#define MILLISECONDS(timeout) milliseconds_left(again, timeout)
#define TIME(timeout) time_left(again, timeout, &(struct timespec){0})
#define SIGNALS(set) without_stop_signal(set, &(sigset_t){0})

EXPORT int poll(struct pollfd *descriptors, nfds_t count, int timeout) {
    RETURN_RETRIED(timeout > 0, NEXT(poll)(descriptors, count, MILLISECONDS(timeout)));
}

EXPORT int ppoll(struct pollfd *descriptors, nfds_t count, const struct timespec *timeout,
                 const sigset_t *mask) {
    RETURN_RETRIED_MASKED(descriptors, timeout,
                          NEXT(ppoll)(descriptors, count, TIME(timeout), SIGNALS(mask)));
}

/* What _FORTIFY_SOURCE turns those two into. glibc's own would not come back through them. */
int checked_poll(struct pollfd *, nfds_t, int, size_t) __asm__("__poll_chk");
int checked_ppoll(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *,
                  size_t) __asm__("__ppoll_chk");

EXPORT int checked_poll(struct pollfd *descriptors, nfds_t count, int timeout, size_t room) {
    if (room / sizeof *descriptors < count) buffer_overflow_detected();
    return poll(descriptors, count, timeout);
}

EXPORT int checked_ppoll(struct pollfd *descriptors, nfds_t count, const struct timespec *timeout,
                         const sigset_t *mask, size_t room) {
    if (room / sizeof *descriptors < count) buffer_overflow_detected();
    return ppoll(descriptors, count, timeout, mask);
}

/* Linux leaves the time that remains in *timeout, and the sets alone when it fails. */
EXPORT int select(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                  struct timeval *timeout) {
    RETURN_RETRIED(false, NEXT(select)(count, readable, writable, exceptional, timeout));
}

EXPORT int pselect(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                   const struct timespec *timeout, const sigset_t *mask) {
    RETURN_RETRIED_MASKED(
        count, timeout,
        NEXT(pselect)(count, readable, writable, exceptional, TIME(timeout), SIGNALS(mask)));
}

EXPORT int epoll_wait(int epoll, struct epoll_event *events, int count, int timeout) {
    RETURN_RETRIED(timeout > 0, NEXT(epoll_wait)(epoll, events, count, MILLISECONDS(timeout)));
}

EXPORT int epoll_pwait(int epoll, struct epoll_event *events, int count, int timeout,
                       const sigset_t *mask) {
    RETURN_RETRIED_MASKED(
        epoll, timeout > 0,
        NEXT(epoll_pwait)(epoll, events, count, MILLISECONDS(timeout), SIGNALS(mask)));
}

EXPORT int epoll_pwait2(int epoll, struct epoll_event *events, int count,
                        const struct timespec *timeout, const sigset_t *mask) {
    RETURN_RETRIED_MASKED(epoll, timeout,
                          NEXT(epoll_pwait2)(epoll, events, count, TIME(timeout), SIGNALS(mask)));
}

EXPORT int pause(void) { RETURN_RETRIED(false, NEXT(pause)()); }

EXPORT int sigsuspend(const sigset_t *mask) {
    const sigset_t *meanwhile = SIGNALS(mask);
    RETURN_RETRIED_MASKED(meanwhile, false, NEXT(sigsuspend)(meanwhile));
}

EXPORT int sigwait(const sigset_t *set, int *signal) { return NEXT(sigwait)(SIGNALS(set), signal); }

EXPORT int sigwaitinfo(const sigset_t *set, siginfo_t *info) {
    RETURN_RETRIED(false, NEXT(sigwaitinfo)(SIGNALS(set), info));
}

EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout) {
    RETURN_RETRIED(timeout, NEXT(sigtimedwait)(SIGNALS(set), info, TIME(timeout)));
}

EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
    RETURN_RETRIED(false, NEXT(sem_timedwait)(semaphore, deadline));
}

EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline) {
    RETURN_RETRIED(false, NEXT(sem_clockwait)(semaphore, clock, deadline));
}

EXPORT int aio_suspend(const struct aiocb *const requests[], int count,
                       const struct timespec *timeout) {
    RETURN_RETRIED(timeout, NEXT(aio_suspend)(requests, count, TIME(timeout)));
}

/* The name under _FILE_OFFSET_BITS=64. The two structures are the same on a 64-bit system. */
EXPORT int aio_suspend64(const struct aiocb64 *const requests[], int count,
                         const struct timespec *timeout) {
    return aio_suspend((const struct aiocb *const *)requests, count, timeout);
}

EXPORT int semop(int set, struct sembuf *operations, size_t count) {
    RETURN_RETRIED(false, NEXT(semop)(set, operations, count));
}

EXPORT int semtimedop(int set, struct sembuf *operations, size_t count,
                      const struct timespec *timeout) {
    RETURN_RETRIED(timeout, NEXT(semtimedop)(set, operations, count, TIME(timeout)));
}

EXPORT ssize_t msgrcv(int queue, void *message, size_t size, long type, int flags) {
    RETURN_RETRIED(false, NEXT(msgrcv)(queue, message, size, type, flags));
}

static int send_message(int queue, const void *message, size_t size, int flags) {
    RETURN_RETRIED(false, NEXT(msgsnd)(queue, message, size, flags));
}

EXPORT int msgsnd(int queue, const void *message, size_t size, int flags) {

    int result = send_message(queue, message, size, flags);
    if (result == 0) kernel_roots_note_message(queue, true, message, sizeof(long) + size);
    return result;
}

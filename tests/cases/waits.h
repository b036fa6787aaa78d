/* Every call that waits for a time and that a signal cuts short or starts anew. Each returns
 * 0 if its time ran out, and otherwise -1 with the errno of the call. */
#ifndef TESTS_CASES_WAITS_H
#define TESTS_CASES_WAITS_H

#include <aio.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <threads.h>

#include "terminal.h"

static inline struct timespec *set_timespec(struct timespec *time, long nanoseconds) {
    *time = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
    return time;
}

static inline long nanoseconds_after(clockid_t clock, int ms) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec + ms * 1000000L;
}

#define SPAN(ms) set_timespec(&(struct timespec){0}, (ms)*1000000L)
#define DEADLINE(clock, ms) set_timespec(&(struct timespec){0}, nanoseconds_after(clock, ms))
#define TIMEVAL(ms) (&(struct timeval){(ms) / 1000, (ms) % 1000 * 1000L})

static inline int expired_if(int expected_errno, long result) {
    return result < 0 && errno == expected_errno ? 0 : -1;
}

static inline int with_errno(int error) { return (errno = error) ? -1 : 0; }

static inline int socket_with_timeout(int option, int ms) {
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    MUST(setsockopt(ends[0], SOL_SOCKET, option, TIMEVAL(ms), sizeof(struct timeval)) == 0);
    return ends[0];
}

static inline sem_t *never_posted(sem_t *semaphore) {
    sem_init(semaphore, 0, 0);
    return semaphore;
}

static int in_nanosleep(int ms) { return nanosleep(SPAN(ms), NULL); }
static int in_usleep(int ms) { return usleep(ms * 1000); }
static int in_sleep(int ms) { return sleep((ms + 999) / 1000) ? -1 : 0; }
static int in_thrd_sleep(int ms) { return with_errno(thrd_sleep(SPAN(ms), NULL) ? EINTR : 0); }
static int in_poll(int ms) { return poll(NULL, 0, ms); }
static int in_ppoll(int ms) { return ppoll(NULL, 0, SPAN(ms), NULL); }
static int in_select(int ms) { return select(0, NULL, NULL, NULL, TIMEVAL(ms)); }
static int in_pselect(int ms) { return pselect(0, NULL, NULL, NULL, SPAN(ms), NULL); }

static int in_clock_nanosleep(int ms) {
    return with_errno(clock_nanosleep(CLOCK_MONOTONIC, 0, SPAN(ms), NULL));
}

static int in_clock_nanosleep_until(int ms) {
    const struct timespec *deadline = DEADLINE(CLOCK_MONOTONIC, ms);
    return with_errno(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, deadline, NULL));
}

static int in_epoll_wait(int ms) {
    return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, ms);
}

static int in_epoll_pwait(int ms) {
    sigset_t none;
    sigemptyset(&none);
    return epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, ms, &none);
}

static int in_sem_timedwait(int ms) {
    sem_t *semaphore = never_posted(&(sem_t){0});
    return expired_if(ETIMEDOUT, sem_timedwait(semaphore, DEADLINE(CLOCK_REALTIME, ms)));
}

static int in_sem_clockwait(int ms) {
    const struct timespec *deadline = DEADLINE(CLOCK_MONOTONIC, ms);
    return expired_if(ETIMEDOUT,
                      sem_clockwait(never_posted(&(sem_t){0}), CLOCK_MONOTONIC, deadline));
}

static int in_sigtimedwait(int ms) {
    sigset_t never_sent = block_signal(SIGUSR2);
    return expired_if(EAGAIN, sigtimedwait(&never_sent, NULL, SPAN(ms)));
}

static int in_recv(int ms) {
    return expired_if(EAGAIN, recv(socket_with_timeout(SO_RCVTIMEO, ms), &(char){0}, 1, 0));
}

static int in_read(int ms) {
    return expired_if(EAGAIN, read(socket_with_timeout(SO_RCVTIMEO, ms), &(char){0}, 1));
}

static int full_socket(int ms) {
    static const char data[PAGE];
    int fd = socket_with_timeout(SO_SNDTIMEO, ms);
    while (send(fd, data, sizeof data, MSG_DONTWAIT) > 0) continue;
    return fd;
}

#define ONE_MESSAGE \
    (&(struct mmsghdr){.msg_hdr = {.msg_iov = &(struct iovec){&(char){0}, 1}, .msg_iovlen = 1}})

static int in_send(int ms) { return expired_if(EAGAIN, send(full_socket(ms), "", 1, 0)); }

static int in_sendmmsg(int ms) {
    return expired_if(EAGAIN, sendmmsg(full_socket(ms), ONE_MESSAGE, 1, 0));
}

static int in_recvmmsg(int ms) {
    int fd = socket_with_timeout(SO_RCVTIMEO, ms);
    return expired_if(EAGAIN, recvmmsg(fd, ONE_MESSAGE, 1, 0, NULL));
}

/* Older kernels add a few pages to the last message of a full socket without waiting. */
static int in_sendfile(int ms) {
    int file = memfd_create("page", 0), socket = full_socket(ms);
    MUST(ftruncate(file, PAGE) == 0);
    ssize_t result;
    while ((result = sendfile(socket, file, &(off_t){0}, PAGE)) > 0) continue;
    return expired_if(EAGAIN, result);
}

static int in_splice(int ms) {
    int ends[2], socket = full_socket(ms);
    MUST(pipe(ends) == 0);
    ssize_t result;
    do MUST(write(ends[1], "", 1) == 1);
    while ((result = splice(ends[0], NULL, socket, NULL, 1, 0)) > 0);
    return expired_if(EAGAIN, result);
}

static int in_raw_poll(int ms) { return (int)syscall(SYS_poll, NULL, 0, ms); }
static int in_raw_ppoll(int ms) { return (int)syscall(SYS_ppoll, NULL, 0, SPAN(ms), NULL, 0); }

static int in_raw_nanosleep(int ms) {
    struct timespec *time = SPAN(ms);
    return (int)syscall(SYS_nanosleep, time, time);
}

static int in_raw_futex(int ms) {
    return expired_if(ETIMEDOUT, syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, SPAN(ms)));
}

/* The C library keeps some bytes on its stack for each entry, so the call is made far down. */
static int in_long_aio_suspend(int ms) {
    int ends[2];
    MUST(pipe(ends) == 0);
    struct aiocb request = {.aio_fildes = ends[0], .aio_buf = &(char){0}, .aio_nbytes = 1};
    enum { ENTRIES = 256 };
    const struct aiocb *list[ENTRIES] = {&request};
    MUST(aio_read(&request) == 0);
    int result = aio_suspend(list, ENTRIES, SPAN(ms)), error = errno;
    MUST(close(ends[1]) == 0);
    while (aio_error(&request) == EINPROGRESS) usleep(1000);
    errno = error;
    return expired_if(EAGAIN, result);
}

static int terminal_with_timeout(int ms) {
    int master;
    return open_terminal(&master, 0, ms / 100);
}

static int in_terminal_read(int ms) { return (int)read(terminal_with_timeout(ms), &(char){0}, 1); }

/* The C library's own read passes through no wrapper. */
static int in_terminal_getc(int ms) {
    FILE *stream = fdopen(terminal_with_timeout(ms), "r");
    return getc(stream) == EOF && feof(stream) ? 0 : -1;
}

static int in_accept(int ms) {
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    MUST(bind(fd, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) == 0);
    MUST(listen(fd, 1) == 0);
    MUST(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, TIMEVAL(ms), sizeof(struct timeval)) == 0);
    return expired_if(EAGAIN, accept(fd, NULL, NULL));
}

struct wait {
    const char *name;
    int (*run)(int ms);
};

#define WAIT(name) \
    { #name, in_##name }

static const struct wait waits[] = {
    WAIT(nanosleep),
    WAIT(usleep),
    WAIT(sleep),
    WAIT(thrd_sleep),
    WAIT(clock_nanosleep),
    WAIT(clock_nanosleep_until),
    WAIT(poll),
    WAIT(ppoll),
    WAIT(select),
    WAIT(pselect),
    WAIT(epoll_wait),
    WAIT(epoll_pwait),
    WAIT(sem_timedwait),
    WAIT(sem_clockwait),
    WAIT(sigtimedwait),
    WAIT(recv),
    WAIT(read),
    WAIT(send),
    WAIT(accept),
    WAIT(sendmmsg),
    WAIT(recvmmsg),
    WAIT(sendfile),
    WAIT(splice),
    WAIT(raw_poll),
    WAIT(raw_ppoll),
    WAIT(raw_nanosleep),
    WAIT(raw_futex),
    WAIT(long_aio_suspend),
    WAIT(terminal_read),
    WAIT(terminal_getc),
};

#endif

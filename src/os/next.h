/* The definitions that Tenure's own hide: normally the C library's. */
#pragma once

#include "base/bits.h"

// clang-format off
#define NEXT_FUNCTIONS(X) \
    X(free) X(realloc) X(malloc_usable_size) X(__register_atfork) \
    X(clock_nanosleep) X(nanosleep) X(usleep) X(sleep) X(thrd_sleep) X(pause) X(sigsuspend) \
    X(poll) X(ppoll) X(select) X(pselect) X(epoll_wait) X(epoll_pwait) X(epoll_pwait2) \
    X(sigwait) X(sigwaitinfo) X(sigtimedwait) X(sem_timedwait) X(sem_clockwait) X(aio_suspend) \
    X(semop) X(semtimedop) X(msgrcv) X(msgsnd) \
    X(read) X(readv) X(recv) X(recvfrom) X(recvmsg) X(accept) X(accept4) X(connect) \
    X(write) X(writev) X(send) X(sendto) X(sendmsg) X(getrandom) \
    X(sigaction) X(signal) X(sysv_signal) X(epoll_ctl) X(sigqueue) X(pthread_sigqueue) X(syscall) \
    X(mq_send) X(mq_timedsend) X(sigaltstack) X(mprotect) X(madvise) X(_exit) X(quick_exit) \
    X(unshare) X(setns) X(setuid) X(setgid) X(seteuid) X(setegid) X(setreuid) X(setregid) \
    X(setresuid) X(setresgid) X(setgroups) X(initgroups) X(mq_notify)
// clang-format on

#define NEXT_ENUMERATOR(name) NEXT_##name,
enum next_function { NEXT_FUNCTIONS(NEXT_ENUMERATOR) NEXT_COUNT };

INTERNAL void *next_functions[NEXT_COUNT];

void *next_resolve(enum next_function function);

/* dlsym is not safe in a signal handler and clears dlerror, so the constructor does it all. */
void next_resolve_all(void);

ALWAYS_INLINE void *next_function(enum next_function function) {
    void *address = LOAD(next_functions[function]);
    return LIKELY(address) ? address : next_resolve(function);
}

#define NEXT(name) ((__typeof__(name) *)next_function(NEXT_##name))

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
    X(sigaction) X(signal) X(sysv_signal) X(listen) X(sigqueue) X(pthread_sigqueue) X(syscall) \
    X(sendfile) X(splice) X(sendmmsg) X(recvmmsg) X(sigset) X(ioctl) \
    X(mq_send) X(mq_timedsend) X(sigaltstack) X(mprotect) X(madvise) X(_exit) X(quick_exit) \
    X(chroot) X(pivot_root) X(setns) X(unshare) X(prctl) X(mq_notify) \
    X(setuid) X(setgid) X(setreuid) X(setregid) X(setresuid) X(setresgid) X(capset) \
    X(clone) X(vfork) X(setjmp) X(_setjmp) X(__sigsetjmp) \
    X(mmap) X(munmap) X(mremap) \
    X(dlopen) X(dlmopen) X(dlsym) X(dlvsym) X(exit) \
    X(__libc_malloc) X(__libc_calloc) X(__libc_realloc) X(__libc_free) X(__libc_memalign) \
    X(__libc_valloc) X(__libc_pvalloc) \
    X(execl) X(execle) X(execlp) X(execv) X(execve) X(execvp) X(execvpe) X(execveat) X(fexecve) \
    X(posix_spawn) X(posix_spawnp) X(system) X(popen)
// clang-format on

#define NEXT_ENUMERATOR(name) NEXT_##name,
enum next_function { NEXT_FUNCTIONS(NEXT_ENUMERATOR) NEXT_COUNT };

INTERNAL void *next_functions[NEXT_COUNT];

/* Safe in a signal handler, and before any constructor. */
void *next_resolve(enum next_function function);

/* Call before the hidden libraries' names are rebound to us. */
void next_resolve_all(void);

/* After that, a hidden library that looks up a function of its own in order to pass calls on gets
 * ours, and must not be passed calls in turn. `caller` is an address in it. */
void next_skip_forwarder(const void *caller, const char *name);

ALWAYS_INLINE void *next_function(enum next_function function) {
    void *address = LOAD(next_functions[function]);
    return LIKELY(address) ? address : next_resolve(function);
}

#define NEXT(name) ((__typeof__(name) *)next_function(NEXT_##name))

/* Calls that Tenure only needs to hear of. Each is passed on unchanged. */
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "gc/collector.h"
#include "gc/kernel_roots.h"
#include "runtime/ending.h"
#include "runtime/fork.h"
#include "runtime/next.h"
#include "runtime/runtime.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
EXPORT int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                             void *object) {
    fork_register_handlers();
    return NEXT(__register_atfork)(prepare, parent, child, object);
}

/* A value is noted after the call. Until then this frame keeps it alive. */

static void note_epoll(int operation, const struct epoll_event *event) {
    if (operation != EPOLL_CTL_DEL)
        kernel_roots_note_epoll(event->data.u64, operation == EPOLL_CTL_ADD);
}

EXPORT int epoll_ctl(int epoll, int operation, int descriptor, struct epoll_event *event) {
    int result = NEXT(epoll_ctl)(epoll, operation, descriptor, event);
    if (result == 0) note_epoll(operation, event);
    return result;
}

EXPORT int sigqueue(pid_t process, int signal, const union sigval value) {
    int result = NEXT(sigqueue)(process, signal, value);
    kernel_roots_note_signal((uintptr_t)value.sival_ptr);
    return result;
}

EXPORT int pthread_sigqueue(pthread_t thread, int signal, const union sigval value) {
    int result = NEXT(pthread_sigqueue)(thread, signal, value);
    kernel_roots_note_signal((uintptr_t)value.sival_ptr);
    return result;
}

/* Like glibc's, it passes on six arguments however many there were. */
EXPORT long syscall(long number, ...) {
    long argument[6];
    va_list list;
    va_start(list, number);
    for (size_t index = 0; index < COUNT_OF(argument); index++)
        argument[index] = va_arg(list, long);
    va_end(list);
    if (number == SYS_userfaultfd && runtime_collects()) collector_stop_tracking();
    if (number == SYS_exit_group) ending_report(CAUSE_IMMEDIATE_EXIT, (int)argument[0], NULL);
    long result = NEXT(syscall)(number, argument[0], argument[1], argument[2], argument[3],
                                argument[4], argument[5]);
    if (number == SYS_epoll_ctl && result == 0) note_epoll((int)argument[1], (void *)argument[3]);
    return result;
}

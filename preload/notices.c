/* Calls that Tenure only needs to hear of. Each is passed on unchanged. */
#include <linux/userfaultfd.h>
#include <mqueue.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "gc/gc.h"
#include "modes/audit.h"
#include "os/cpu.h"
#include "os/next.h"
#include "os/own_ports.h"
#include "os/sharers.h"
#include "profile/mapped.h"
#include "raw_waits.h"
#include "roots/kernel.h"
#include "runtime/ending.h"
#include "runtime/fork.h"
#include "runtime/runtime.h"
#include "runtime/sandbox.h"

EXPORT int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                             void *object) {
    fork_register_handlers();
    return NEXT(__register_atfork)(prepare, parent, child, object);
}

/* A value is noted after the call. Until then this frame keeps it alive. */

EXPORT int sigqueue(pid_t process, int signal, const union sigval value) {
    int result = NEXT(sigqueue)(process, signal, value);
    kernel_roots_note_signal(signal, (uintptr_t)value.sival_ptr);
    return result;
}

EXPORT int pthread_sigqueue(pthread_t thread, int signal, const union sigval value) {
    int result = NEXT(pthread_sigqueue)(thread, signal, value);
    kernel_roots_note_signal(signal, (uintptr_t)value.sival_ptr);
    return result;
}

EXPORT int mq_timedsend(mqd_t queue, const char *message, size_t size, unsigned priority,
                        const struct timespec *deadline) {
    int result = NEXT(mq_timedsend)(queue, message, size, priority, deadline);
    if (result == 0) kernel_roots_note_message(queue, false, message, size);
    return result;
}

EXPORT int mq_send(mqd_t queue, const char *message, size_t size, unsigned priority) {
    int result = NEXT(mq_send)(queue, message, size, priority);
    if (result == 0) kernel_roots_note_message(queue, false, message, size);
    return result;
}

/* This one is noted first: the call leaves a copy of the thread attributes with the kernel. */
EXPORT int mq_notify(mqd_t queue, const struct sigevent *event) {
    if (event) kernel_roots_note_notification(event);
    return NEXT(mq_notify)(queue, event);
}

EXPORT int listen(int descriptor, int backlog) {
    int result = NEXT(listen)(descriptor, backlog);
    if (result == 0 && runtime_stops_world()) os_ports_note_listening(descriptor);
    return result;
}

CPU_DETOUR(clone) {
    unsigned flags = (unsigned)(uintptr_t)cpu_call_word(call, 2);
    os_sharers_note_clone(flags);
    if (flags & CLONE_VM && !(flags & CLONE_THREAD)) sandbox_expect_borrower();
    return next_function(NEXT_clone);
}

CPU_DETOUR(vfork) {
    sandbox_expect_borrower();
    return next_function(NEXT_vfork);
}

/* glibc unmaps a big block when it is freed, so programs get away with leaving a guard page in one.
 * Here such pages are mapped afresh before they are used again. */
static int note_altered(int result, const void *start, size_t size) {
    uintptr_t first = (uintptr_t)start, end = first + size;
    if (result == 0 && size && space_contains(first) && space_contains(end - 1))
        space_set_flag(PAGE_ALTERED, first, end);
    return result;
}

EXPORT int mprotect(void *start, size_t size, int protection) {
    int result = NEXT(mprotect)(start, size, protection);
    if (result == 0 && audit_mode_sees_mappings())
        mapped_set_access((uintptr_t)start, size, protection != PROT_NONE);
    return note_altered(result, start, protection == (PROT_READ | PROT_WRITE) ? 0 : size);
}

EXPORT int madvise(void *start, size_t size, int advice) {
    enum { GUARD_INSTALL = 102 };
    bool lasts = advice == MADV_DONTFORK || advice == MADV_WIPEONFORK || advice == MADV_DONTDUMP ||
                 advice == GUARD_INSTALL;
    return note_altered(NEXT(madvise)(start, size, advice), start, lasts ? size : 0);
}

static void note_signal_info(long signal, long info) {
    if (info)
        kernel_roots_note_signal((int)signal, (uintptr_t)((siginfo_t *)info)->si_value.sival_ptr);
}

static void note_raw_call(long number, const long *argument) {
    const char *message = (const char *)argument[1];
    if (number == SYS_rt_sigqueueinfo || number == SYS_pidfd_send_signal)
        note_signal_info(argument[1], argument[2]);
    if (number == SYS_rt_tgsigqueueinfo) note_signal_info(argument[2], argument[3]);
    if (number == SYS_mq_timedsend)
        kernel_roots_note_message((int)argument[0], false, message, (size_t)argument[2]);
    if (number == SYS_msgsnd)
        kernel_roots_note_message((int)argument[0], true, message,
                                  sizeof(long) + (size_t)argument[2]);
    if (number == SYS_mq_notify && argument[1]) kernel_roots_note_notification((void *)argument[1]);
}

/* A range can belong to only one userfaultfd, and the program may want a block for its own.
 * However it came by the descriptor, this request is the first that it has to make. */
static void note_request(unsigned long request) {
    if ((unsigned)request == UFFDIO_API && runtime_collects()) gc_stop_tracking();
}

CPU_DETOUR(ioctl) {
    note_request((uintptr_t)cpu_call_word(call, 1));
    return next_function(NEXT_ioctl);
}

/* Like glibc's, it passes on six arguments however many there were. */
EXPORT long syscall(long number, ...) {
    long argument[6];
    va_list list;
    va_start(list, number);
    for (size_t index = 0; index < COUNT_OF(argument); index++)
        argument[index] = va_arg(list, long);
    va_end(list);
    if (number == SYS_userfaultfd) note_request(UFFDIO_API);
    if (number == SYS_ioctl) note_request((unsigned long)argument[1]);
    if (number == SYS_exit_group) ending_report(CAUSE_IMMEDIATE_EXIT, (int)argument[0], NULL);
    if (sandbox_is_call(number, argument)) return sandbox_call(number, argument, pass_on_raw_call);
    long result = pass_on_raw_call(number, argument);
    if (result == 0) note_raw_call(number, argument);
    return result;
}

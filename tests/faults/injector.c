/* The part of the faulty library that carries out a plan. It runs wherever the library does: in
 * signal handlers, on marking helpers, and before the C library is ready. */
#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "../support/wrap.h"
#include "heap/metadata.h"
#include "hook.h"
#include "os/area.h"
#include "plan.h"

INTERNAL const char library_start[] __asm__("__ehdr_start"), library_code_end[] __asm__("__etext");

/* The first call comes while there is one thread. */
static struct plan *the_plan(void) {
    static long mapped;
    if (!mapped) {
        mapped = real_system_call(SYS_mmap, 0, sizeof(struct plan), PROT_READ | PROT_WRITE,
                                  MAP_SHARED, PLAN_DESCRIPTOR, 0);
        real_system_call(SYS_close, PLAN_DESCRIPTOR, 0, 0, 0, 0, 0);
    }
    return mapped < 0 ? NULL : (struct plan *)mapped;
}

/* Only the library's own frames are known to keep frame pointers. */
ALWAYS_INLINE struct point this_point(long call) {
    struct point point = {.key = (uint64_t)call + 1, .call = call};
    const uintptr_t *frame = __builtin_frame_address(0);
    for (size_t depth = 0; depth < POINT_FRAMES; depth++, frame = (const uintptr_t *)frame[0]) {
        uintptr_t offset = frame[1] - (uintptr_t)library_start;
        if (offset >= (uintptr_t)library_code_end - (uintptr_t)library_start ||
            frame[1] == (uintptr_t)cpu_return_from_signal)
            break;
        point.frames[depth] = (uint32_t)offset - 1;
        point.key = (point.key ^ offset) * 0x9e3779b97f4a7c15 | 1;
    }
    return point;
}

/* Returns how many visits came before this one. */
static uint64_t count_visit(struct plan *plan, const struct point *point) {
    for (size_t index = point->key >> 32;; index++) {
        struct point *entry = &plan->points[index % MAX_POINTS];
        uint64_t found = 0;
        if (__atomic_compare_exchange_n(&entry->key, &found, point->key, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            entry->call = point->call;
            __builtin_memcpy(entry->frames, point->frames, sizeof entry->frames);
        } else if (found != point->key) {
            continue;
        }
        return __atomic_fetch_add(&entry->visits, 1, __ATOMIC_RELAXED);
    }
}

/* A shortage, or a refusal by a sandbox or an old kernel. */
static int error_for(long call, unsigned choice) {
    switch (call) {
    case SYS_futex:
        return EINTR;
    case SYS_close:
        return EIO;
    case SYS_write:
        return ENOSPC;
    case SYS_madvise: /* Its ENOMEM says that the range is not mapped. */
        return choice % 2 ? EAGAIN : EINVAL;
    case SYS_clone:
    case SYS_rt_tgsigqueueinfo:
        return choice % 2 ? EAGAIN : EPERM;
    case SYS_openat:
    case SYS_fcntl:
    case SYS_pipe2:
    case SYS_memfd_create:
    case SYS_userfaultfd:
        return choice % 2 ? EMFILE : EACCES;
    default:
        return (const int[]){ENOMEM, ENOMEM, EPERM, ENOSYS}[choice % 4];
    }
}

/* Returns the error with which this call is to fail, or 0. */
NEVER_INLINE static int injected_error(long call) {
    struct plan *plan = the_plan();
    if (!plan) return 0;
    const struct fault *fault = &plan->fault;
    struct point point = this_point(call);
    uint64_t visit = count_visit(plan, &point);
    bool is_due = point.key == fault->key &&
                  (fault->manner == ONCE ? visit == fault->visit : visit >= fault->visit);
    if (!is_due && (fault->manner != EVERYWHERE || LOAD(plan->failing_call) != call + 1)) return 0;
    STORE(plan->failing_call, call + 1);
    STORE(plan->error, error_for(call, fault->error_choice));
    return LOAD(plan->error);
}

static bool can_fail(long number, long second_argument) {
    switch (number) {
    /* Nothing makes these fail, and the C library itself does not check. */
    case SYS_getpid:
    case SYS_gettid:
    case SYS_getppid:
    case SYS_getuid:
    case SYS_geteuid:
    case SYS_clock_gettime:
    case SYS_sched_yield:
    case SYS_rt_sigprocmask:
        return false;
    case SYS_futex: /* A wait can end early. */
        return (second_argument & FUTEX_CMD_MASK) == FUTEX_WAIT;
    default:
        return true;
    }
}

long faulty_system_call(long number, long a, long b, long c, long d, long e, long f) {
    int error = can_fail(number, b) ? injected_error(number) : 0;
    /* These two do their damage first. Memory that stays unobtainable after that is fatal. */
    if (error && number == SYS_close) real_system_call(SYS_close, a, 0, 0, 0, 0, 0);
    if (error == ENOMEM && number == SYS_mmap && d & MAP_FIXED && the_plan()->fault.manner == ONCE)
        real_system_call(SYS_munmap, a, b, 0, 0, 0, 0);
    return error ? -error : real_system_call(number, a, b, c, d, e, f);
}

WRAPPER(int, clone, int (*work)(void *), void *stack, int flags, void *argument, ...) {
    if (injected_error(SYS_clone)) return -1;
    va_list rest;
    va_start(rest, argument);
    void *parent_id = va_arg(rest, void *), *tls = va_arg(rest, void *);
    void *child_id = va_arg(rest, void *);
    va_end(rest);
    return __real_clone(work, stack, flags, argument, parent_id, tls, child_id);
}

WRAPPER(void *, metadata_allocate, size_t size) {
    return injected_error(CALL_METADATA) ? NULL : __real_metadata_allocate(size);
}

/* As if areas grew byte by byte, so that a short run reaches what a long one would. */
WRAPPER(void *, os_area_grow, enum area_name name, size_t size) {
    static size_t largest[AREA_COUNT];
    if (size > largest[name] && injected_error(CALL_AREA)) return NULL;
    largest[name] = max_size(largest[name], size);
    return __real_os_area_grow(name, size);
}

/* A critical section is a stretch of allocator code in which a thread cannot be stopped for a
 * collection. The stop waits until the thread leaves its outermost one. */
#pragma once

#include "base/bits.h"

/* Shared between a thread and its own stop-signal handler. */
struct os_thread {
    unsigned critical_depth;
    unsigned deferred_stop; /* the ticket of a stop that is waiting, or 0 */
    int deferred_signal;    /* one that is waiting likewise, or 0 */
    bool has_deferred_request;
    bool has_stopped_world;
    bool (*hold_others)(bool); /* stops or resumes the world; NULL where that cannot be done */

    /* The rest is for world/interruption.h. */
    bool was_cut_short;          /* a system call was, by a stop */
    uint32_t cut_short_argument; /* the low half of its first */
    uint64_t cut_short_mask;     /* the signals that its caller had blocked */
    uintptr_t restart_at;  /* the stack pointer of the last call that was to restart after one */
    uint64_t wait_start;   /* when the wrapper that is running was called, or 0 */
    unsigned handlers_run; /* of the program's own */
    unsigned retries;      /* wrappers that are making a call again */
    int kick_timer;        /* as os_timer_start gave it */
};

INTERNAL THREAD_LOCAL struct os_thread os_thread;

/* A sandbox may clone a child with a blank thread block, to call chroot and _exit. It can use no
 * thread-local variable, errno included. */
static inline bool os_has_thread_storage(void) {
    void *volatile pointer = __builtin_thread_pointer();
    return pointer != NULL;
}

void os_take_deferred_stop(void);

/* From a handler: has the signal, if not 0, raised again when the critical section ends. */
void os_defer_signal(int signal);

ALWAYS_INLINE void os_critical_enter(void) {
    os_thread.critical_depth++;
    COMPILER_BARRIER();
}

/* Returns whether the caller must go on to call os_take_deferred_stop. */
ALWAYS_INLINE bool os_critical_leave_owing_stop(void) {
    COMPILER_BARRIER();
    os_thread.critical_depth--;
    COMPILER_BARRIER();
    return os_thread.deferred_stop != 0;
}

ALWAYS_INLINE void os_critical_leave(void) {
    if (UNLIKELY(os_critical_leave_owing_stop())) os_take_deferred_stop();
}

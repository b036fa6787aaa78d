#include "os/side_stack.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>

#include "os/area.h"
#include "os/call.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/proc.h"
#include "os/process.h"
#include "os/signals.h"

#define STACK_BYTES (256 * KIB)
#define EXIT_PATIENCE SECOND

/* At the low end of each stack, where a fault handler finds it from its own address. */
struct stack_header {
    void **recovery; /* the innermost os_try's jump buffer */
    uintptr_t fault;
    pid_t helper_id; /* cleared by the kernel when the helper has left its stack */
    pid_t started_id;
};

static const int fault_signals[] = {SIGSEGV, SIGBUS};
static struct os_signal_action program_actions[COUNT_OF(fault_signals)];
static os_signal_set sent_meanwhile;

/* The data segment is scanned, so the registers saved here are roots. */
static BULKY ucontext_t caller_context;

static struct stack_header *stack_of(size_t number) {
    return (void *)((char *)os_area_start(AREA_SIDE_STACKS) + number * STACK_BYTES);
}

ALWAYS_INLINE struct stack_header *own_stack(void) {
    return (void *)align_down((uintptr_t)__builtin_frame_address(0), STACK_BYTES);
}

bool os_side_stacks_prepare(size_t helpers) {
    return os_area_grow(AREA_SIDE_STACKS, (1 + helpers) * STACK_BYTES) != NULL;
}

static THREAD_LOCAL os_signal_set program_mask;
static THREAD_LOCAL bool is_masked;

void os_side_stack_unmask(void) {
    if (!is_masked) return;
    is_masked = false;
    os_signals_set_mask(program_mask);
}

void os_side_stack_run(os_side_work *work, void *argument) {
    if (!is_masked) program_mask = os_signals_block(~0UL);
    is_masked = true;
    getcontext(&caller_context);
    caller_context.uc_sigmask.__val[0] = program_mask;
    os_call(sigaltstack, NULL, &caller_context.uc_stack);
    cpu_call_on_stack(&caller_context, argument, work, stack_of(1));
}

NEVER_INLINE static void recover(void) { __builtin_longjmp(own_stack()->recovery, 1); }

static void on_fault(int signal, siginfo_t *info, void *context) {
    struct stack_header *stack = own_stack();
    if (info->si_code <= 0) {
        __atomic_fetch_or(&sent_meanwhile, os_signal_bit(signal), __ATOMIC_RELAXED);
    } else if (stack->recovery) {
        /* Returning, and not jumping from here, lets the kernel restore the protection keys. */
        stack->fault = (uintptr_t)info->si_addr | (PAGE_BYTES - 1);
        cpu_redirect(context, recover);
    } else if (os_proc_is_in_replica()) {
        os_child_exit(); /* It may lack the stack of the thread that made it. */
    } else {
        os_signal_exchange(signal, &(struct os_signal_action){0}, NULL); /* Our own bug: crash. */
    }
}

bool os_faults_catch(void) {
    struct os_signal_action action = os_signal_action(on_fault, 0, ~0UL);
    for (size_t index = 0; index < COUNT_OF(fault_signals); index++) {
        if (os_signal_exchange(fault_signals[index], &action, &program_actions[index])) continue;
        while (index--) os_signal_exchange(fault_signals[index], &program_actions[index], NULL);
        return false;
    }
    os_signals_set_mask(~(os_signal_bit(SIGSEGV) | os_signal_bit(SIGBUS)));
    return true;
}

void os_faults_restore(void) {
    os_signals_set_mask(~0UL);
    for (size_t index = 0; index < COUNT_OF(fault_signals); index++) {
        int signal = fault_signals[index];
        os_signal_exchange(signal, &program_actions[index], NULL);
        if (sent_meanwhile & os_signal_bit(signal)) os_call(kill, os_process_id(), signal);
    }
    sent_meanwhile = 0;
}

NEVER_INLINE uintptr_t os_try(void (*work)(void *), void *argument) {
    void *buffer[5], **volatile outer = own_stack()->recovery;
    own_stack()->recovery = buffer;
    if (__builtin_setjmp(buffer)) {
        own_stack()->recovery = outer;
        return own_stack()->fault;
    }
    work(argument);
    own_stack()->recovery = outer;
    return 0;
}

bool os_helper_start(size_t number, int (*work)(void *), void *argument) {
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
                CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    pid_t *id = &stack_of(number)->helper_id;
    if (!os_call_is_allowed(clone, flags) || !os_call_is_allowed(exit) ||
        !os_call_is_allowed(futex, id, FUTEX_WAIT))
        return false;
    int program_errno = errno;
    stack_of(number)->started_id = clone(work, stack_of(number + 1), flags, argument, id, NULL, id);
    errno = program_errno;
    return stack_of(number)->started_id > 0;
}

void os_helper_join(size_t number) {
    pid_t *id = &stack_of(number)->helper_id;
    for (pid_t value; (value = __atomic_load_n(id, __ATOMIC_ACQUIRE));)
        os_call(futex, id, FUTEX_WAIT, value);
    /* It is still a thread of the process for a moment, or until a tracer has seen it go. */
    int process = os_process_id();
    for (uint64_t start = os_now();
         os_now() - start < EXIT_PATIENCE &&
         !os_signal_send(process, stack_of(number)->started_id, 0, NULL);)
        os_yield();
    /* The kernel drops its ID just before it stops counting it, under a lock that this call takes.
     */
    os_signals_pending();
}

void os_yield(void) { os_call(sched_yield); }

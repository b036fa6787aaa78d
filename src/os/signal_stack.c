#include "os/signal_stack.h"

#include <pthread.h>
#include <sys/mman.h>

#include "os/call.h"

/* Far more than we need, since the program's own SA_ONSTACK handlers will run on it too. */
#define SPARE_BYTES (256 * KIB)

/* What the stop's handler needs below the kernel's frame. */
#define HANDLER_BYTES KIB

/* It is no area, because a stop leaves the thread's registers there for the collector to find. */
static THREAD_LOCAL struct spare {
    stack_t hidden; /* the program's own, which this keeps alive; of size 0 if there is none */
    char bytes[SPARE_BYTES - sizeof(stack_t)];
} * spare;

static pthread_key_t exit_key;
static bool is_prepared;

static stack_t current_stack(void) {
    stack_t stack = {0};
    os_call(sigaltstack, NULL, &stack);
    return stack;
}

static void on_thread_exit(UNUSED void *unused) {
    stack_t stack = {0};
    if (!spare || os_call(sigaltstack, NULL, &stack) != 0 ||
        (stack.ss_sp == spare->bytes &&
         os_call(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0))
        return;
    os_call(munmap, spare, sizeof *spare);
    spare = NULL;
}

void os_signal_stacks_prepare(void) {
    is_prepared = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

static void install_spare(stack_t hidden) {
    if (!is_prepared) return;
    if (!spare) {
        long start = os_call(mmap, NULL, sizeof *spare, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
        if (start < 0) return;
        spare = (void *)start;
        pthread_setspecific(exit_key, spare);
    }
    if (hidden.ss_size) spare->hidden = hidden;
    os_call(sigaltstack, &((stack_t){spare->bytes, hidden.ss_flags, sizeof spare->bytes}), NULL);
}

void os_signal_stack_give(void) {
    if (!spare && current_stack().ss_flags & SS_DISABLE) install_spare((stack_t){0});
}

/* Any stack that will do is left alone: coroutine libraries use a handler to get onto theirs. */
void os_signal_stack_note(const stack_t *stack) {
    if (spare && spare->hidden.ss_size) spare->hidden = (stack_t){0};
    if (!(stack->ss_flags & SS_DISABLE) &&
        stack->ss_size < cpu_signal_frame_bytes(stack->ss_size) + HANDLER_BYTES)
        install_spare(*stack);
}

void os_signal_stack_report(stack_t *stack) {
    if (spare && stack->ss_sp == spare->bytes && spare->hidden.ss_size)
        *stack = (stack_t){spare->hidden.ss_sp, stack->ss_flags, spare->hidden.ss_size};
}

/* A coroutine runs on a shared mapping of a file, which is not otherwise a root, and a signal takes
 * its thread to the alternate stack. Neither the stack pointer nor the thread pointer is in that
 * mapping now: only a walk of the frames shows that it is a stack. */
#include "case.h"
#include <ucontext.h>

enum { STACK_SIZE = 256 * KB };

NOINLINE static void plant(void *volatile *slot) { *slot = take_block(); }

static void park_in_handler(int sig) {
    (void)sig;
    park();
}

static void hold_in_coroutine(void) {
    void *volatile block;
    plant(&block);
    scrub();
    MUST(raise(SIGUSR1) == 0);
    retire_block(block, "a coroutine's stack in a shared file, which a signal interrupted");
}

static void *hold(void *unused) {
    stack_t stack = {.ss_sp = map_anonymous(STACK_SIZE, MAP_PRIVATE), .ss_size = STACK_SIZE};
    ucontext_t scheduler, coroutine;
    MUST(sigaltstack(&stack, NULL) == 0 && getcontext(&coroutine) == 0);
    coroutine.uc_stack =
        (stack_t){.ss_sp = map_new_file(STACK_SIZE, MAP_SHARED), .ss_size = STACK_SIZE};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, hold_in_coroutine, 0);
    MUST(swapcontext(&scheduler, &coroutine) == 0);
    return unused;
}

int main(void) {
    struct sigaction action = {.sa_handler = park_in_handler, .sa_flags = SA_ONSTACK};
    MUST(sigaction(SIGUSR1, &action, NULL) == 0);
    pthread_t holder = start_holder(hold);
    scrub();
    for (int generation = 0; generation <= OLDEST; generation++) collect(generation);
    release(holder);
}

/* A thread may be stopped inside a handler on its alternate stack. That stack, and the one that
 * the signal interrupted, both keep blocks alive. */
#include "case.h"

enum { STACK_SIZE = 256 * KB };

NOINLINE static void plant(void *volatile *slot) { *slot = take_block(); }

static void hold_in_handler(int sig) {
    (void)sig;
    void *volatile block;
    plant(&block);
    park();
    retire_block(block, "a handler's frame on the alternate stack");
}

static void *hold(void *unused) {
    stack_t stack = {.ss_sp = map_new_file(STACK_SIZE, MAP_SHARED), .ss_size = STACK_SIZE};
    MUST(sigaltstack(&stack, NULL) == 0);
    void *volatile block;
    plant(&block);
    post_block();
    scrub();
    MUST(raise(SIGUSR1) == 0);
    retire_block(block, "the stack that a signal interrupted");
    return unused;
}

int main(void) {
    struct sigaction action = {.sa_handler = hold_in_handler, .sa_flags = SA_ONSTACK};
    MUST(sigaction(SIGUSR1, &action, NULL) == 0);
    pthread_t holder = start_holder(hold);
    scrub();
    churn(GARBAGE);
    release(holder);
}

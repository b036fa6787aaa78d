/* The value of each pending signal keeps a block alive, whether it waits for the process or for
 * one thread. */
#include "case.h"

enum { PAIRS = 4 };

NOINLINE static void plant(void) {
    MUST(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_ptr = new_block()}) == 0);
    MUST(pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){.sival_ptr = new_block()}) == 0);
}

int main(void) {
    sigset_t queued = block_signal(SIGRTMIN);
    for (int i = 0; i < PAIRS; i++) plant();
    scrub();
    churn(GARBAGE);

    for (int i = 0; i < 2 * PAIRS; i++) {
        siginfo_t info;
        MUST(sigwaitinfo(&queued, &info) == SIGRTMIN);
        retire_block(info.si_value.sival_ptr, "the value of a pending signal");
    }
}

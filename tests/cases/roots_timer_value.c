/* The value that a timer will deliver with its signal keeps a block alive inside the kernel. */
#include "case.h"

NOINLINE static void plant(timer_t *timer) {
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_ptr = new_block()};
    MUST(timer_create(CLOCK_MONOTONIC, &event, timer) == 0);
}

int main(void) {
    sigset_t expiry = block_signal(SIGUSR1);
    timer_t timer;
    plant(&timer);
    scrub();
    churn(GARBAGE);

    siginfo_t info;
    MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    MUST(sigwaitinfo(&expiry, &info) == SIGUSR1);
    retire_block(info.si_value.sival_ptr, "the value of a timer");
}

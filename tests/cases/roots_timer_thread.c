/* For a SIGEV_THREAD timer the C library starts threads of its own, with every signal blocked and
 * without going through pthread_create. The timer's value and their stacks keep blocks alive. */
#include "case.h"

NOINLINE static void take(void *volatile *slot) { *slot = take_block(); }

static void on_expiry(union sigval value) {
    retire_block(value.sival_ptr, "the value of a SIGEV_THREAD timer");
    void *volatile block;
    take(&block);
    park();
    retire_block(block, "a thread that the C library started");
    sem_post(&parked);
}

NOINLINE static void plant(timer_t *timer) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = on_expiry,
                             .sigev_value.sival_ptr = new_block()};
    MUST(timer_create(CLOCK_MONOTONIC, &event, timer) == 0);
}

int main(void) {
    timer_t timer;
    plant(&timer);
    scrub();
    churn(GARBAGE / 2);

    post_block();
    MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    await(&parked);
    scrub();
    churn(GARBAGE / 2);
    sem_post(&released);
    await(&parked);
}

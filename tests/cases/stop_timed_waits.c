/* Timed waits run their full time, and still expire although collections come far more often. */
#include "waits.h"

/* The kernel times sockets in ticks, and may end such a wait one tick early. */
enum { WAIT_MS = 500, TICK_MS = 10 };

static void *run_wait(void *argument) {
    const struct wait *wait = argument;
    double start = seconds(CLOCK_MONOTONIC);
    int result = wait->run(WAIT_MS), error = errno;
    int waited_ms = (int)((seconds(CLOCK_MONOTONIC) - start) * 1000);
    REQUIRE(result == 0 && waited_ms >= WAIT_MS - TICK_MS,
            "%s returned %d (errno %d) after %d of %d ms", wait->name, result, error, waited_ms,
            WAIT_MS);
    return NULL;
}

int main(void) {
    pthread_t threads[COUNT(waits)];
    start_storm();
    for (int i = 0; i < COUNT(waits); i++) threads[i] = start_thread(run_wait, (void *)&waits[i]);
    for (int i = 0; i < COUNT(waits); i++) join(threads[i]);
    end_storm();
}

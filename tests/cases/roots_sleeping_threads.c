/* A program that handles no signals never expects EINTR. Threads in nanosleep, poll
 * and epoll_wait sleep their full time through collections and keep their blocks. */
#include "case.h"
#include <poll.h>
#include <sys/epoll.h>

enum { SLEEP_MS = 900 };

static int in_nanosleep(void) {
    return nanosleep(&(struct timespec){0, SLEEP_MS * 1000000L}, NULL);
}
static int in_poll(void) { return poll(NULL, 0, SLEEP_MS); }
static int in_epoll(void) {
    return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, SLEEP_MS);
}

static struct sleeper {
    const char *name;
    int (*sleep)(void);
    pthread_t thread;
} sleepers[] = {{"nanosleep", in_nanosleep, 0}, {"poll", in_poll, 0}, {"epoll_wait", in_epoll, 0}};

NOINLINE static void plant(void *volatile *slot) { *slot = take_block(); }

static void *hold(void *argument) {
    const struct sleeper *sleeper = argument;
    void *volatile block;
    plant(&block);
    scrub();
    sem_post(&parked);

    double start = seconds(CLOCK_MONOTONIC);
    int result = sleeper->sleep(), error = errno;
    int slept_ms = (seconds(CLOCK_MONOTONIC) - start) * 1000;
    REQUIRE(result == 0 && slept_ms >= SLEEP_MS - 1, "%s returned %d (errno %d) after %d of %d ms",
            sleeper->name, result, error, slept_ms, SLEEP_MS);
    retire_block(block, "a sleeping thread");
    return NULL;
}

int main(void) {
    for (int i = 0; i < COUNT(sleepers); i++) {
        post_block();
        sleepers[i].thread = start_thread(hold, &sleepers[i]);
        await(&parked);
    }
    scrub();
    churn(GARBAGE);
    for (int i = 0; i < COUNT(sleepers); i++) pthread_join(sleepers[i].thread, NULL);
}

/* For cases that change the process's circumstances and then ask whether collection still works. */
#ifndef TESTS_CASES_EVERYDAY_H
#define TESTS_CASES_EVERYDAY_H

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "case.h"

enum { NOBODY = 65534 };

NOINLINE static void plant(void *volatile *slot) { *slot = take_block(); }

NOINLINE static void plant_in_kernel(int epoll, int pipe_input) {
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = new_block()};
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, eventfd(1, 0), &event) == 0);
    void *block = new_block();
    MUST(write(pipe_input, &block, sizeof block) == sizeof block);
}

static inline void *hold(void *unused) {
    void *volatile block;
    plant(&block);
    park();
    check_block(block, "another thread's stack");
    return unused;
}

/* Collects with one root of each kind that the collector has its own way to find. */
static inline void churn_with_everyday_roots(void) {
    enum { OLD_SIZE = 16 * PAGE, SLOT = 4000 };
    void **volatile old = touched(OLD_SIZE), **region = map_anonymous(OLD_SIZE, MAP_PRIVATE);
    for (int generation = 0; generation <= OLDEST; generation++) collect(generation);

    int epoll = epoll_create1(0), ends[2];
    MUST(pipe(ends) == 0);
    plant_in_kernel(epoll, ends[1]);
    post_block();
    plant(&old[SLOT]);
    post_block();
    plant(&region[SLOT]);
    pthread_t holder = start_holder(hold);
    scrub();
    churn(GARBAGE / 3);

    release(holder);
    check_block(old[SLOT], "an old block");
    check_block(region[SLOT], "a private mapping");
    struct epoll_event event;
    MUST(epoll_wait(epoll, &event, 1, 0) == 1);
    check_block(event.data.ptr, "epoll_data.ptr");
    void *block;
    MUST(read(ends[0], &block, sizeof block) == sizeof block);
    check_block(block, "a pointer waiting in a pipe");
}

#endif

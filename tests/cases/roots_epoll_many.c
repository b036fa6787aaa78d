/* Each of thousands of epoll entries keeps its block alive, also when more arrive between
 * collections. */
#include "case.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>

enum { ENTRIES = 4000, DESCRIPTORS = 4096, ROUNDS = 2 };

NOINLINE static void plant(int epoll) {
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = new_block()};
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, eventfd(1, 0), &event) == 0);
}

int main(void) {
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    skip_unless(limit.rlim_max >= DESCRIPTORS);
    limit.rlim_cur = limit.rlim_max;
    MUST(setrlimit(RLIMIT_NOFILE, &limit) == 0);

    int epoll = epoll_create1(0);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < ENTRIES / ROUNDS; i++) plant(epoll);
        scrub();
        churn(GARBAGE / ROUNDS);
    }
    for (int i = 0; i < ENTRIES; i++) {
        struct epoll_event event;
        MUST(epoll_wait(epoll, &event, 1, 0) == 1);
        retire_block(event.data.ptr, "one of many epoll entries");
    }
}

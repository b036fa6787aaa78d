/* Some runtimes reach epoll through raw system calls, which no wrapper sees. What they add or
 * change, even after many collections, keeps its block alive. */
#include "case.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

NOINLINE static void plant(long epoll, int operation, int fd) {
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = new_block()};
    MUST(syscall(SYS_epoll_ctl, epoll, operation, fd, &event) == 0);
}

NOINLINE static void check(long epoll) {
    struct epoll_event event;
    MUST(syscall(SYS_epoll_wait, epoll, &event, 1, 0) == 1);
    retire_block(event.data.ptr, "epoll data from a raw system call");
}

int main(void) {
    const int operations[] = {EPOLL_CTL_ADD, EPOLL_CTL_MOD};
    churn(GARBAGE / 3);
    long epoll = syscall(SYS_epoll_create1, 0);
    int ready = eventfd(1, 0);
    for (int i = 0; i < COUNT(operations); i++) {
        plant(epoll, operations[i], ready);
        scrub();
        churn(GARBAGE / 3);
        check(epoll);
    }
}

/* Some runtimes reach epoll through raw system calls, which no wrapper sees. What they add or
 * change, even after many collections, keeps its block alive. */
#include "case.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

/* Too many to list quickly, and registered through the C library, as the rest are not. */
enum { IDLE_ENTRIES = 400 };

static void control(long epoll, long operation, long fd, void *value) {
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = value};
    long result = SYS_epoll_ctl;
    __asm__ volatile("mov %[event], %%r10; syscall"
                     : "+a"(result)
                     : "D"(epoll), "S"(operation), "d"(fd), [event] "r"(&event)
                     : "rcx", "r10", "r11", "memory");
    MUST(result == 0);
}

NOINLINE static void plant(long epoll, int operation, int fd) {
    control(epoll, operation, fd, new_block());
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
    for (int i = 0; i < IDLE_ENTRIES; i++)
        MUST(epoll_ctl((int)epoll, EPOLL_CTL_ADD, eventfd(0, 0), &(struct epoll_event){0}) == 0);
    collect(OLDEST);
    int ready = eventfd(1, 0);
    for (int i = 0; i < COUNT(operations); i++) {
        plant(epoll, operations[i], ready);
        scrub();
        collect(0);
        churn(GARBAGE / 3);
        check(epoll);
    }
}

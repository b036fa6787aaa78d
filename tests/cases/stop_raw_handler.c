/* A handler that was installed by a raw system call ends a wait, although stops cut short a call
 * that the handler itself makes. */
#include "case.h"
#include <dlfcn.h>
#include <poll.h>

static __typeof__(poll) *unwrapped_poll;

/* Returns once a stop has hit it. */
static void on_signal(int sig) {
    (void)sig;
    start_storm();
    unwrapped_poll(NULL, 0, expects_reclaim() ? -1 : 10);
}

static void *signal_when_paused(void *main_thread) {
    while (!is_asleep(getpid())) usleep(200);
    MUST(pthread_kill((pthread_t)main_thread, SIGUSR1) == 0);
    return NULL;
}

int main(void) {
    void *c_library = dlopen("libc.so.6", RTLD_NOW);
    unwrapped_poll = dlsym(c_library, "poll");
    __typeof__(signal) *unwrapped_signal = dlsym(c_library, "signal");
    unwrapped_signal(SIGUSR1, on_signal);

    /* Here the handler runs with the very signals blocked that its caller has. */
    sigset_t blocked = block_signal(SIGUSR1), none;
    sigemptyset(&none);
    MUST(raise(SIGUSR1) == 0);
    MUST(sigsuspend(&none) == -1 && errno == EINTR);
    end_storm();

    MUST(pthread_sigmask(SIG_UNBLOCK, &blocked, NULL) == 0);
    pthread_t sender = start_thread(signal_when_paused, (void *)pthread_self());
    MUST(pause() == -1 && errno == EINTR);
    join(sender);
    end_storm();
}

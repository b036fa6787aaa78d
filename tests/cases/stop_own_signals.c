/* One signal from the program ends a wait with EINTR, even if it arrives together with a stop.
 * Nothing else does. */
#include "waits.h"

#define FOREVER_MS (2 * HANG_SECONDS * 1000)
enum { ROUNDS = 3 };

static __thread volatile sig_atomic_t was_signalled;

static void on_signal(int sig) { was_signalled = sig; }

static int in_pause(int ms) { return (void)ms, pause(); }
static int in_sem_wait(int ms) { return (void)ms, sem_wait(never_posted(&(sem_t){0})); }

static int in_sigsuspend(int ms) {
    sigset_t none;
    sigemptyset(&none);
    return (void)ms, sigsuspend(&none);
}

static int in_pipe_read(int ms) {
    int ends[2];
    MUST(pipe(ends) == 0);
    return (void)ms, (int)read(ends[0], &(char){0}, 1);
}

static const struct wait endless[] = {WAIT(pause), WAIT(sem_wait), WAIT(sigsuspend),
                                      WAIT(pipe_read)};

static struct waiter {
    const struct wait *wait;
    pthread_t thread;
    atomic_int id;
} waiters[COUNT(waits) + COUNT(endless)];

static void *run_wait(void *argument) {
    struct waiter *waiter = argument;
    waiter->id = gettid();
    int result = waiter->wait->run(FOREVER_MS), error = errno;
    REQUIRE(was_signalled, "%s returned %d (errno %d) unprompted", waiter->wait->name, result,
            error);
    REQUIRE(result < 0 && error == EINTR, "a signal made %s return %d (errno %d)",
            waiter->wait->name, result, error);
    return NULL;
}

/* One at a time and before the storm, so that a thread can only be asleep in its own wait: a signal
 * that came sooner would be missed on any allocator. */
static void start_waiters(void) {
    for (int i = 0; i < COUNT(waiters); i++) {
        struct waiter *waiter = &waiters[i];
        waiter->wait = i < COUNT(waits) ? &waits[i] : &endless[i - COUNT(waits)];
        waiter->id = 0;
        waiter->thread = start_thread(run_wait, waiter);
        while (!waiter->id || !is_asleep(waiter->id)) usleep(200);
    }
}

static void interrupt(const struct waiter *waiter) {
    MUST(pthread_kill(waiter->thread, SIGUSR1) == 0);
    const struct timespec *deadline = DEADLINE(CLOCK_REALTIME, HANG_SECONDS * 1000 / 2);
    REQUIRE(pthread_timedjoin_np(waiter->thread, NULL, deadline) == 0,
            "a signal did not interrupt %s", waiter->wait->name);
}

int main(void) {
    MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        start_waiters();
        start_storm();
        for (int i = 0; i < COUNT(waiters); i++) {
            usleep(2000);
            interrupt(&waiters[i]);
        }
        end_storm();
    }
}

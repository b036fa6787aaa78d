/* A pointer is queued to a thread with a signal, just after a stop has asked it what is pending. */
#include "case.h"

enum { ROUNDS = 40 };

static pthread_t main_thread;
static atomic_int asked;

NOINLINE static void send_block(void) {
    MUST(pthread_sigqueue(main_thread, SIGRTMIN, (union sigval){.sival_ptr = take_block()}) == 0);
}

/* Each round sends a microsecond later in the stop. */
static void *send_blocks(void *unused) {
    for (int round = 1; round <= ROUNDS; round++) {
        post_block();
        while (asked < round) continue;
        double due = seconds(CLOCK_MONOTONIC) + round * 1e-6;
        while (seconds(CLOCK_MONOTONIC) < due) continue;
        send_block();
        scrub();
        sem_post(&parked);
    }
    return unused;
}

NOINLINE static void receive(const sigset_t *set) {
    siginfo_t info;
    MUST(sigwaitinfo(set, &info) == SIGRTMIN);
    retire_block(info.si_value.sival_ptr, "a queued signal");
}

int main(void) {
    sigset_t set = block_signal(SIGRTMIN);
    main_thread = pthread_self();
    pthread_t sender = start_thread(send_blocks, NULL);
    while (asked++ < ROUNDS) {
        collect(0);
        await(&parked);
        collect(OLDEST);
        receive(&set);
        scrub();
    }
    join(sender);
}

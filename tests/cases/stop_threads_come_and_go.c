/* Threads start, return, exit, detach and are cancelled while collections stop the world. */
#include "case.h"

static void *return_block(void *block) {
    check_block(block, "the argument of a new thread");
    return new_block();
}

static void *exit_with_block(void *block) { pthread_exit(return_block(block)); }

static void *run_detached(void *block) {
    MUST(pthread_detach(pthread_self()) == 0);
    free(return_block(block));
    sem_post(&released);
    return NULL;
}

/* malloc is no cancellation point, even when it collects. */
static void *allocate_until_cancelled(void *block) {
    for (;;) {
        free(return_block(block));
        try_collect(0);
        usleep(100);
    }
    return NULL;
}

static void *start_threads(void *unused) {
    for (int round = 0; round < 50 || storm_is_young(); round++) {
        pthread_t returning = start_thread(return_block, new_block());
        pthread_t exiting = start_thread(exit_with_block, new_block());
        pthread_t cancelled = start_thread(allocate_until_cancelled, new_block());
        start_thread(run_detached, new_block());
        MUST(pthread_cancel(cancelled) == 0 && join(cancelled) == PTHREAD_CANCELED);
        check_block(join(returning), "a thread's result");
        check_block(join(exiting), "the argument of pthread_exit");
        await(&released);
    }
    return unused;
}

int main(void) {
    start_storm();
    pthread_t other = start_thread(start_threads, NULL);
    start_threads(NULL);
    join(other);
    end_storm();
}

/* 500 threads on the smallest stack allowed can start and allocate, and holding
 * 12 KB each in 24 sizes costs less than 200 KB of resident memory per thread. */
#include "case.h"
#include <limits.h>

enum { THREADS = 500, LIMIT_MB = 96 };

static void *hold(void *unused) {
    void *blocks[24];
    for (int i = 0; i < COUNT(blocks); i++) blocks[i] = touched(16 + 42 * i);
    sem_post(&parked);
    await(&released);
    for (int i = 0; i < COUNT(blocks); i++) free(blocks[i]);
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    MUST(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);

    for (int i = 0; i < THREADS; i++) {
        int error = pthread_create(&threads[i], &attributes, hold, NULL);
        REQUIRE(error == 0, "thread %d did not start: %s", i + 1, strerror(error));
        await(&parked);
        REQUIRE_MEMORY(rss_mb() < LIMIT_MB, "%ld MB resident with %d threads", rss_mb(), i + 1);
    }
    for (int i = 0; i < THREADS; i++) sem_post(&released);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

/* A thread may allocate and free in the last round of key destructors, even as its
 * first use of the heap, and the C library frees for it later still. Nothing may
 * crash, and no per-thread state may be left behind. */
#include "case.h"
#include <limits.h>

enum { THREADS = 3000, LIMIT_MB = 32 };

static pthread_key_t key;
static __thread int rounds;

static void destroy(void *block) {
    if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(key, block);
        return;
    }
    REQUIRE(intact(block, BLOCK), "a block was damaged before its destructor ran");
    free(block);
    for (size_t size = 16; size <= 16 * KB; size *= 2) free(touched(size));
    MUST(strerror(-1)); /* Allocates a message that is freed after all destructors. */
}

static void *idle_thread(void *block) {
    MUST(pthread_setspecific(key, block) == 0);
    return NULL;
}

static void *allocating_thread(void *block) {
    free(touched(100));
    return idle_thread(block);
}

static void run_threads(void *(*run)(void *), const char *kind) {
    for (int i = 1; i <= THREADS; i++) {
        pthread_join(start_thread(run, new_block()), NULL);
        REQUIRE_MEMORY(peak_rss_mb() < LIMIT_MB, "%ld MB resident after %d %s threads",
                       peak_rss_mb(), i, kind);
    }
}

int main(void) {
    free(touched(1)); /* Any key the allocator wants now precedes this one. */
    MUST(pthread_key_create(&key, destroy) == 0);
    run_threads(allocating_thread, "allocating");
    run_threads(idle_thread, "idle");
}

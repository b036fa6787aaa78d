/* A block stays alive as the argument of a thread that has not started yet, and as the result of
 * one that has ended and has not been joined. */
#include "case.h"

static void *check_and_replace(void *block) {
    retire_block(block, "the argument of a new thread");
    return new_block();
}

NOINLINE static pthread_t plant(void) { return start_thread(check_and_replace, new_block()); }

int main(void) {
    pthread_t threads[40];
    for (int i = 0; i < COUNT(threads); i++) {
        threads[i] = plant();
        scrub();
        collect(0);
    }
    churn(GARBAGE);
    for (int i = 0; i < COUNT(threads); i++)
        retire_block(join(threads[i]), "the result of an unjoined thread");
}

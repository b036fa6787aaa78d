/* The child of a threaded process collects too. Parent and child each notice stores into old
 * blocks, from before the fork and after it, whatever the other one has collected. */
#include "case.h"

enum { OLD_SIZE = 16 * PAGE, BEFORE_FORK = 1000, AFTER_FORK = 5000 };

static void **volatile old;

NOINLINE static void plant(int slot) { old[slot] = new_block(); }

static void *idle(void *unused) {
    park();
    return unused;
}

static void store_churn_and_check(void) {
    plant(AFTER_FORK);
    scrub();
    churn(GARBAGE / 3);
    retire_block(old[BEFORE_FORK], "an old block, written just before fork");
    retire_block(old[AFTER_FORK], "an old block, written after fork");
}

int main(void) {
    old = touched(OLD_SIZE);
    pthread_t other = start_holder(idle);
    churn(GARBAGE / 3);
    plant(BEFORE_FORK);
    scrub();

    pid_t child = fork();
    MUST(child >= 0);
    if (child == 0) {
        store_churn_and_check();
        _exit(0);
    }
    REQUIRE(reap(child) == 0, "the child failed");
    store_churn_and_check();
    release(other);
}

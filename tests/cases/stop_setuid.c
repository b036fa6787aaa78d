/* The C library changes every thread's IDs with a signal of its own. That works during
 * collections, and collections work once root has been given up, in a child as well. */
#include "everyday.h"

int main(void) {
    skip_unless(geteuid() == 0 && seteuid(NOBODY) == 0 && seteuid(0) == 0);
    start_storm();
    for (int round = 0; round < 100 || storm_is_young(); round++)
        MUST(seteuid(NOBODY) == 0 && seteuid(0) == 0);
    MUST(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    end_storm();
    churn_with_everyday_roots();

    pid_t child = fork();
    MUST(child >= 0);
    if (child == 0)
        churn_with_everyday_roots();
    else
        REQUIRE(reap(child) == 0, "the child failed");
}

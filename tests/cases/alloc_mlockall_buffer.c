/* A locked process reuses one buffer that takes most of what its limit leaves. */
#include "case.h"

int main(void) {
    skip_unless(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 * MB, 8 * MB}) == 0);
    if (geteuid() == 0) MUST(setuid(65534) == 0);
    free(touched(100));
    MUST(mlockall(MCL_FUTURE) == 0);
    for (int round = 0; round < 20; round++) {
        void *volatile buffer = malloc(5 * MB);
        REQUIRE(buffer, "round %d failed with %ld KB locked", round, status_number("VmLck:"));
        free(buffer);
    }
}

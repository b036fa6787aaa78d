/* A small daemon locks itself into memory under the usual limit, and goes on to allocate 2 MB in
 * mixed sizes and start a thread. */
#include "case.h"

static void *allocate(void *unused) { return (void)unused, touched(100); }

int main(void) {
    skip_unless(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 * MB, 8 * MB}) == 0);
    if (geteuid() == 0) MUST(setuid(65534) == 0);
    free(touched(100));
    REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0, "%ld KB are too much to lock",
            status_number("VmSize:"));

    static void *volatile kept[4096];
    for (long i = 0, total = 0; total < 2 * MB; i++) {
        long size = 16 + i * 97 % 4000;
        REQUIRE((kept[i] = malloc(size)), "malloc failed after %ld KB", total / KB);
        total += size;
    }
    pthread_t thread;
    pthread_attr_t small;
    MUST(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 128 * KB) == 0);
    REQUIRE(pthread_create(&thread, &small, allocate, NULL) == 0, "no thread fits beside %ld KB",
            status_number("VmLck:"));
    MUST(join(thread));
}

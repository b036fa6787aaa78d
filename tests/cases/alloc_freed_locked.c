/* Freeing a very large block ends its mlock. And a locked page that stays behind does not keep the
 * free memory around it. */
#include "case.h"
#include <malloc.h>

enum { SIZE = 1000, BLOCKS = 100 * MB / SIZE };
static char *blocks[BLOCKS];

int main(void) {
    skip_unless(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 * MB, 8 * MB}) == 0);
    if (geteuid() == 0) MUST(setuid(65534) == 0);
    for (int round = 0; round < 8; round++) {
        char *secret = touched(40 * MB);
        REQUIRE(mlock(secret, 2 * MB) == 0, "round %d: %ld KB are still locked", round,
                status_number("VmLck:"));
        free(secret);
        blocks[round] = touched(2 * MB);
    }
    REQUIRE(status_number("VmLck:") == 0, "%ld KB are still locked", status_number("VmLck:"));
    for (int round = 0; round < 8; round++) free(blocks[round]);

    long before = rss_mb();
    for (int i = 0; i < BLOCKS; i++) blocks[i] = touched(SIZE);
    for (int i = 0; i < BLOCKS; i += BLOCKS / 20) MUST(mlock(blocks[i], 1) == 0);
    for (int i = 0; i < BLOCKS; i++) free(blocks[i]);
    malloc_trim(0);
    REQUIRE(rss_mb() - before < 12, "twenty locked pages keep %ld MB", rss_mb() - before);
}

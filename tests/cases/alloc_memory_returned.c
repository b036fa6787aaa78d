/* A process that frees 256 MB and then goes idle gives most of it back to the
 * system within a second, without any further call into the allocator. */
#include "case.h"

enum { TOTAL_MB = 256, LIMIT_MB = 64 };

static void *blocks[TOTAL_MB * MB / (2 * KB)];

static void spike(size_t size) {
    int count = TOTAL_MB * MB / size;
    for (int i = 0; i < count; i++) blocks[i] = touched(size);
    for (int i = 0; i < count; i++) free(blocks[i]);
    for (int i = 0; i < 20 && rss_mb() >= LIMIT_MB; i++) usleep(50 * 1000);
    REQUIRE_MEMORY(rss_mb() < LIMIT_MB, "%ld MB resident 1 s after freeing all blocks of %zu",
                   rss_mb(), size);
}

int main(void) {
    spike(64 * MB);
    spike(2 * KB);
    spike(MB);
}

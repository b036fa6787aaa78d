/* A pointer to any byte of a block keeps the whole block alive, even when it
 * points many pages past the start of a large one. */
#include "case.h"

enum { LARGE = 3 * MB, SMALL_OFFSET = BLOCK - 3, LARGE_OFFSET = LARGE - 4001 };

static char *volatile small, *volatile large;

NOINLINE static void plant(void) {
    small = (char *)new_block() + SMALL_OFFSET;
    large = (char *)fill(touched(LARGE), LARGE) + LARGE_OFFSET;
}

int main(void) {
    plant();
    scrub();
    leak(GARBAGE / 2, LARGE);
    churn(GARBAGE / 2);
    retire_block(small - SMALL_OFFSET, "an interior pointer");
    REQUIRE(intact(large - LARGE_OFFSET, LARGE),
            "lost a large block held only by an interior pointer");
    free_for_verdict(large - LARGE_OFFSET);
}

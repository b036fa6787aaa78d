/* What the program wrote to a private mapping of a file keeps blocks alive, and so does a shared
 * one that it declared with tenure_add_roots. Pages past the end of a file are skipped. */
#include "case.h"

enum { SIZE = 16 * PAGE, SLOT = 5000 };

NOINLINE static void plant(void **region) { region[SLOT] = new_block(); }

int main(void) {
    void **private = map_new_file(SIZE, MAP_PRIVATE), **shared = map_new_file(SIZE, MAP_SHARED);
    private = mremap(private, SIZE, 2L * SIZE, MREMAP_MAYMOVE);
    MUST(private != MAP_FAILED);
    if (tenure_add_roots) MUST(tenure_add_roots(shared, SIZE) == 0);
    plant(private);
    plant(shared);
    scrub();
    churn(GARBAGE);
    retire_block(private[SLOT], "a private mapping of a file");
    retire_block(shared[SLOT], "a range given to tenure_add_roots");
}

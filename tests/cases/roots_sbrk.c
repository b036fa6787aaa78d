/* Memory from sbrk keeps blocks alive, as the break moves up and down. */
#include "case.h"

enum { SIZE = 16 * PAGE, SLOT = 5000 };

NOINLINE static void **extend_with_block(void) {
    void **region = sbrk(SIZE);
    MUST(region != (void *)-1);
    region[SLOT] = new_block();
    return region;
}

int main(void) {
    void **first = extend_with_block();
    scrub();
    churn(GARBAGE / 2);
    void **second = extend_with_block();
    extend_with_block();
    collect(0);
    MUST(sbrk(-SIZE) != (void *)-1);
    scrub();
    churn(GARBAGE / 2);
    retire_block(first[SLOT], "memory from sbrk");
    retire_block(second[SLOT], "memory from a later sbrk");
}

/* A pointer one past the end of a block is valid C and keeps the block alive, even
 * when the size fills its slot exactly and the address is that of a neighbour. */
#include "case.h"

static char *volatile ends[8];

/* Spacing the blocks out stops one end pointer from naming the next watched block. */
NOINLINE static void plant(void) {
    for (int i = 0; i < COUNT(ends); i++) {
        ends[i] = (char *)new_block() + BLOCK;
        touched(BLOCK);
    }
}

int main(void) {
    plant();
    scrub();
    churn(GARBAGE);
    for (int i = 0; i < COUNT(ends); i++)
        retire_block(ends[i] - BLOCK, "a pointer one past its end");
}

/* A very large block is freed with its guard page still in place. glibc unmaps it, so programs get
 * away with that. */
#include "case.h"

int main(void) {
    for (int round = 0; round < 4; round++) {
        char *stack = valloc(MB);
        MUST(stack && intact(fill(stack, MB), MB));
        if (round == 0) MUST(mprotect(stack, PAGE, PROT_NONE) == 0);
        free(stack);
    }
}

/* Programs commonly allocate an alternate signal stack, register it and forget it.
 * The block stays alive although only the kernel has its address. */
#include "case.h"

/* A stray word often happens to point into a block this large, hence the rounds. */
enum { STACK_SIZE = 32 * KB, ROUNDS = 10, LEAK = GARBAGE / ROUNDS / 2 };

NOINLINE static void plant(void) {
    stack_t stack = {.ss_sp = fill(touched(STACK_SIZE), STACK_SIZE), .ss_size = STACK_SIZE};
    MUST(sigaltstack(&stack, NULL) == 0);
}

/* Only the lowest bytes are checked, since a signal may have used the top. */
NOINLINE static void check(void) {
    stack_t stack;
    MUST(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &stack) == 0);
    retire_block(stack.ss_sp, "the kernel, as the alternate signal stack");
}

int main(void) {
    churn(GARBAGE / 2);
    for (int round = 0; round < ROUNDS; round++) {
        plant();
        scrub();
        leak(LEAK, STACK_SIZE);
        check();
    }
}

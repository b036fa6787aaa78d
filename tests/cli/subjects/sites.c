/* Leaks from 2 to the power of DEPTH different stacks. */
#include <stdlib.h>

#ifndef DEPTH
#define DEPTH 12
#endif

static void *volatile scratch;

__attribute__((noinline)) static void branch(int depth) {
    if (depth == 0) scratch = malloc(8);
    if (depth > 0) branch(depth - 1);
    scratch = NULL;
    if (depth > 0) branch(depth - 1);
    scratch = NULL;
}

int main(void) {
    branch(DEPTH);
    return 0;
}

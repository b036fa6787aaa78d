/* Leaks a little from far down and from two small functions, beside much that was never touched. */
#include <stdlib.h>

static void *volatile scratch;

static void descend(int depth) {
    if (depth)
        descend(depth - 1);
    else
        scratch = malloc(300000);
}

static void outermost(void) { descend(80); }
static void tiny(void) { scratch = malloc(11); }
static void tinier(void) { scratch = malloc(7); }
static void untouched(void) { scratch = malloc(500000); }

int main(void) {
    outermost();
    untouched();
    tiny();
    tinier();
    scratch = NULL;
    return 0;
}

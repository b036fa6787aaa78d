/* Holds a block while it allocates more; with an argument, by a pointer that is disguised. */
#include <stdint.h>
#include <stdlib.h>

static volatile uintptr_t held, key;
static void *volatile scratch;

__attribute__((noinline)) static void hold(void) { held = (uintptr_t)malloc(777) ^ key; }

__attribute__((noinline)) static void scrub_stack(void) {
    volatile char stack[16384];
    for (size_t i = 0; i < sizeof stack; i++) stack[i] = 0;
}

int main(int argc, char **argv) {
    (void)argv;
    key = argc > 1 ? 0x5a5a5a5a5a5a5a5a : 0;
    hold();
    scrub_stack();
    for (int i = 0; i < 10000; i++) free(scratch = malloc(1000));
    free((void *)(held ^ key));
    return 0;
}

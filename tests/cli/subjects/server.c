/* Grows by a step for each line of input, and then answers with the step's number. */
#include <stdio.h>
#include <stdlib.h>

static void *volatile cache, *volatile scratch;

__attribute__((noinline)) static void remember(void) {
    void **entry = malloc(1000);
    *entry = cache;
    cache = entry;
}

__attribute__((noinline)) static void forget(void) {
    scratch = malloc(50);
    scratch = NULL;
}

int main(void) {
    for (int step = 1, letter; (letter = getchar()) != EOF;) {
        if (letter != '\n') continue;
        for (volatile int i = 0; i < 100; i++) {
            forget();
            remember();
        }
        printf("%d\n", step++);
        fflush(stdout);
    }
    return 0;
}

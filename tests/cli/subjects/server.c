/* Grows by a step for each line of input, and then answers with the step's number. With an
 * argument it does that on a second thread, once the main one has exited. */
#include <pthread.h>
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

static void serve(void) {
    /* A shorter way into the list, which a report must not name instead of the global. */
    __attribute__((unused)) void *volatile shortcut;
    for (int step = 1, letter; (letter = getchar()) != EOF;) {
        if (letter != '\n') continue;
        for (volatile int i = 0; i < 100; i++) {
            forget();
            remember();
        }
        shortcut = *(void **)cache;
        printf("%d\n", step++);
        fflush(stdout);
    }
}

static void *outlive(void *main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    serve();
    return NULL;
}

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1) {
        pthread_create(&(pthread_t){0}, NULL, outlive, (void *)pthread_self());
        pthread_exit(NULL);
    }
    serve();
    return 0;
}

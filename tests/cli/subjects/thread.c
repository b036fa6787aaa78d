/* Leaks in a thread, through allocators that valgrind names in more than one way. */
#include <pthread.h>
#include <stdlib.h>

static void *volatile sink;

static void *lose(void *unused) {
    sink = realloc(sink, 101);
    sink = aligned_alloc(16, 112);
    if (posix_memalign((void **)&sink, 16, 102)) abort();
    sink = NULL;
    return unused;
}

int main(void) {
    pthread_t thread;
    return pthread_create(&thread, NULL, lose, NULL) || pthread_join(thread, NULL);
}

/* Says that it is ready, and then has only short-lived threads, each of which starts the next. With
 * an argument the main thread exits too. It ends when its input does. */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 200, LIFE_MILLISECONDS = 10 };

static void start_next(void);

static void *live(void *unused) {
    if (poll(&(struct pollfd){STDIN_FILENO, 0, 0}, 1, LIFE_MILLISECONDS) > 0) _exit(0);
    start_next();
    return unused;
}

static void start_next(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, live, NULL) || pthread_detach(thread)) abort();
}

int main(int argc, char **argv) {
    (void)argv;
    for (int i = 0; i < THREADS; i++) {
        start_next();
        usleep(LIFE_MILLISECONDS * 1000 / THREADS);
    }
    if (write(STDOUT_FILENO, "\n", 1) != 1) abort();
    if (argc > 1) pthread_exit(NULL);
    return pause();
}

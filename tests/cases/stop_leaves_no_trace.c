/* A collection changes neither errno nor the signal mask, in the thread that runs it or in one that
 * it stops, and raises no signal that a program can handle. */
#include "case.h"

enum { MARK = 12345 };

static void on_stray_signal(int sig) { die("received signal %d", sig); }

static void require_own_mask(void) {
    sigset_t mask;
    MUST(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
    for (int sig = 1; sig < NSIG; sig++)
        REQUIRE((sigismember(&mask, sig) == 1) == (sig == SIGUSR1), "signal %d's mask changed",
                sig);
}

static void *watch_errno(void *unused) {
    volatile int *error = &errno;
    *error = MARK;
    for (int round = 0; round < 20 || storm_is_young(); round++) {
        for (int i = 0; i < 100000; i++) REQUIRE(*error == MARK, "a stop set errno to %d", *error);
        MUST(usleep(2000) == 0);
    }
    require_own_mask();
    return unused;
}

int main(void) {
    for (int sig = 1; sig < NSIG; sig++)
        if (sig != SIGALRM) signal(sig, on_stray_signal);
    sigset_t mask = block_signal(SIGUSR1);
    MUST(pthread_sigmask(SIG_SETMASK, &mask, NULL) == 0);

    start_storm();
    join(start_thread(watch_errno, NULL));
    end_storm();

    errno = MARK;
    leak(GARBAGE / 3, BLOCK);
    REQUIRE(errno == MARK, "a collection inside malloc set errno to %d", errno);
    require_own_mask();
    collect(OLDEST); /* A replica may still be marking for the last automatic one. */
    REQUIRE(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD, "there is a child process");
}

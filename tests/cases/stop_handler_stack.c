/* A signal that arrives during a collection is handled on the thread's own stack. */
#include "case.h"
#include <sys/time.h>

static uintptr_t stack_top;
static atomic_int ticks, ticks_elsewhere;

static void on_tick(int sig) {
    ticks++;
    ticks_elsewhere += stack_top - (uintptr_t)&sig > 8 * MB;
}

int main(int argc, char **argv) {
    (void)argc;
    stack_top = (uintptr_t)argv;
    signal(SIGPROF, on_tick);
    MUST(setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL) == 0);
    while (ticks < 20) collect(OLDEST);
    REQUIRE(!ticks_elsewhere, "%d handlers ran on a stack that is not the program's",
            ticks_elsewhere);
}

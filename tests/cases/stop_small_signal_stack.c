/* One thread's signal stack has the traditional MINSIGSTKSZ, too little for today's registers, and
 * a stop must not use it. Another thread runs on a tiny stack, as Go's do, and a stop must use its
 * signal stack. */
#include "case.h"
#include <ucontext.h>

static struct { char neighbour[16 * KB], stack[2 * KB]; } small, tiny;
static atomic_bool is_spinning, is_over;

static void spin(void) {
    is_spinning = true;
    while (!is_over) continue;
}

static void *run_on_tiny_stack(void *unused) {
    static char roomy[64 * KB];
    static ucontext_t back, there;
    MUST(sigaltstack(&(stack_t){.ss_sp = roomy, .ss_size = sizeof roomy}, NULL) == 0);
    MUST(getcontext(&there) == 0);
    there.uc_stack = (stack_t){.ss_sp = tiny.stack, .ss_size = KB};
    there.uc_link = &back;
    makecontext(&there, spin, 0);
    MUST(swapcontext(&back, &there) == 0);
    return unused;
}

static void *set_small_stack(void *unused) {
    stack_t stack = {.ss_sp = small.stack, .ss_size = sizeof small.stack};
    skip_unless(sigaltstack(&stack, NULL) == 0);
    MUST(sigaltstack(NULL, &stack) == 0);
    REQUIRE(stack.ss_sp == small.stack && stack.ss_size == sizeof small.stack && !stack.ss_flags,
            "read back another signal stack");
    return unused;
}

static void check_threads_leave_nothing(void) {
    enum { THREADS = 200 };
    join(start_thread(set_small_stack, NULL));
    long before = status_number("VmSize:");
    for (int i = 0; i < THREADS; i++) join(start_thread(set_small_stack, NULL));
    long grown = status_number("VmSize:") - before;
    REQUIRE(grown < THREADS * 64L, "%d threads left %ld KB behind", THREADS, grown);
}

int main(void) {
    check_threads_leave_nothing();
    set_small_stack(NULL);
    pthread_t thread = start_thread(run_on_tiny_stack, NULL);
    while (!is_spinning) usleep(1000);
    start_storm();
    do usleep(1000);
    while (storm_is_young());
    end_storm();
    is_over = true;
    join(thread);
    REQUIRE(is_all(small.neighbour, 0, sizeof small.neighbour),
            "overwrote memory below the signal stack");
    REQUIRE(is_all(tiny.neighbour, 0, sizeof tiny.neighbour),
            "overwrote memory below the tiny stack");
}

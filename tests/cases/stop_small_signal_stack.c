/* A thread's signal stack has the traditional MINSIGSTKSZ, too little for today's registers. The
 * program handles no signal there, and a stop must not either. */
#include "case.h"

static struct { char neighbour[16 * KB], stack[2 * KB]; } memory;

int main(void) {
    stack_t stack = {.ss_sp = memory.stack, .ss_size = sizeof memory.stack};
    skip_unless(sigaltstack(&stack, NULL) == 0);
    start_storm();
    do usleep(1000);
    while (storm_is_young());
    end_storm();
    REQUIRE(is_all(memory.neighbour, 0, sizeof memory.neighbour),
            "overwrote memory below the signal stack");
}

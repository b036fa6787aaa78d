/* What a handler has left on an alternate stack is no root. */
#include "report.h"

enum { STACK_SIZE = 64 * KB, LOST_BYTES = 1001 };

static void leave_copies(int sig) {
    (void)sig;
    void *volatile copies[64];
    copies[0] = malloc(LOST_BYTES);
    for (int i = 1; i < COUNT(copies); i++) copies[i] = copies[0];
}

static void a_finished_handler_hides_nothing(void) {
    stack_t stack = {.ss_sp = map_anonymous(STACK_SIZE, MAP_PRIVATE), .ss_size = STACK_SIZE};
    struct sigaction action = {.sa_handler = leave_copies, .sa_flags = SA_ONSTACK};
    MUST(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    MUST(raise(SIGUSR1) == 0);
}

static void its_block_is_lost(const struct outcome *outcome) {
    report_read_after(outcome);
    assert_amount(TOTALS->kinds[LEAK_DEFINITE], LOST_BYTES, 1);
}

static const struct scenario scenarios[] = {
    SCENARIO(a_finished_handler_hides_nothing, AUDIT, .check = its_block_is_lost),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

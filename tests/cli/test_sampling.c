/* sample=SIZE in manual and collect modes, and inspect --quick. Each margin is many times the
 * sampling error. */
#include "shell.h"

/* Runs the steps, and then the commands while the process waits. */
#define WHILE_WAITING(flags, steps, commands)                                              \
    "rm -f ready; mkfifo ready; tenure run " flags " ./usage " steps "P >ready & pid=$!; " \
    "trap 'kill -9 $pid' EXIT; read line <ready; " commands
#define BOTH_WAYS "tenure inspect --json=full $pid && tenure inspect --quick --json=quick $pid"

/* Checks a figure in both reports. */
#define ABOUT(function, figure, expected)                                                      \
    prepare("for each in full quick; do jq -e '[.sites[] | select(any(.stack[]; .function == " \
            "\"" function "\"))" figure "] | add | debug | . >= 0.7 * " #expected              \
            " and . <= 1.3 * " #expected "' $each || exit; done")

static int set_up(void **state) {
    return shell_enter(state) ||
           shell_run("$CC -g -O1 -fno-builtin -pthread -w $SUBJECTS/usage.c -o usage");
}

static void expect_estimates(void) {
    ABOUT("fill", ".allocated.bytes", 120e6);
    ABOUT("fill", ".allocated.blocks", 120e3);
    ABOUT("fill", ".peak.bytes", 80e6);
    ABOUT("fill", ".in_use.bytes", 20e6);
    ABOUT("churn", ".temporary.blocks", 100e3);
    ABOUT("grow", ".in_use.bytes", 0);
}

#define STEPS "fetgccccccccccccccccccccf"

TEST(manual_mode_estimates_each_site) {
    expect(0, "sampled, about one per 8.0 KiB*at the peak from fill*in use from fill*not examined",
           WHILE_WAITING("--sample=8K", STEPS, BOTH_WAYS));
    expect_estimates();
}

TEST(collect_mode_estimates_each_site) {
    expect(0, "still reachable from fill",
           WHILE_WAITING("--collect --sample=8K", STEPS, BOTH_WAYS));
    expect_estimates();
    ABOUT("fill", ".reclaimed.bytes", 0);
}

TEST(collect_mode_says_whose_blocks_it_reclaimed) {
    expect(0, " s.\n*512.0 KiB*\n\nReclaimed: about *\n* reclaimed from fill",
           WHILE_WAITING("--collect", "fffffffllllllllll",
                         "tenure control $pid collect && " BOTH_WAYS));
    ABOUT("fill", ".reclaimed.bytes", 120e6);
    ABOUT("lose_large", ".reclaimed.blocks", 100);
}

TEST(a_quick_look_at_audit_mode_is_exact) {
    prepare(WHILE_WAITING("--mode=audit --snapshot=/dev/null", "kfoec", BOTH_WAYS));
    expect(0, "[[]20070333,70000,\"inspect\",null]",
           "jq -c '[.peak.bytes, .in_use.bytes, .process.cause, .leaks]' quick");
    expect(125, "it records no stacks",
           WHILE_WAITING("--collect --sample=0", "k", "tenure inspect --quick $pid"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(manual_mode_estimates_each_site),
        cmocka_unit_test(collect_mode_estimates_each_site),
        cmocka_unit_test(collect_mode_says_whose_blocks_it_reclaimed),
        cmocka_unit_test(a_quick_look_at_audit_mode_is_exact),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

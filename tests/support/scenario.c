#include "scenario.h"

#include <limits.h>

static const char body_flag[] = "--body";

static void run_in_new_process(void **state) {
    const struct scenario *scenario = *state;
    const char *launcher = scenario->launcher ? scenario->launcher : "";
    if (*launcher && process_run("%s true", launcher)->status != 0) skip();

    setenv("TENURE_OPTIONS", scenario->options, 1);
    const struct outcome *outcome = process_run(
        "exec %s env CMOCKA_TEST_ABORT=1 LD_PRELOAD=\"$TEST_LIBRARY\" \"$TEST_PROGRAM\" %s %s",
        launcher, body_flag, scenario->name);
    if (outcome->status == W_EXITCODE(EXIT_SKIPPED, 0)) skip();

    if (scenario->check) {
        scenario->check(outcome);
    } else if (scenario->errors) {
        assert_success(outcome);
        assert_matches(outcome->errors, scenario->errors);
    } else {
        assert_silent_success(outcome);
    }
}

static int run_body(const struct scenario *scenarios, int count, const char *name) {
    for (int i = 0; i < count; i++) {
        if (strcmp(scenarios[i].name, name) != 0) continue;
        scenarios[i].body();
        return 0;
    }
    die("there is no scenario %s", name);
}

int scenarios_main(const struct scenario *scenarios, int count, char **argv) {
    if (argv[1] && argv[2] && strcmp(argv[1], body_flag) == 0)
        return run_body(scenarios, count, argv[2]);

    /* On the stack, these two would shelter stale pointers from start-up from scrub. */
    static char program[PATH_MAX];
    MUST(realpath("/proc/self/exe", program) && setenv("TEST_PROGRAM", program, 1) == 0);
    if (argv[1]) cmocka_set_test_filter(argv[1]);

    static struct {
        struct CMUnitTest tests[256];
        char names[256][160];
    } group;
    MUST(count <= COUNT(group.tests));
    for (int i = 0; i < count; i++) {
        snprintf(group.names[i], sizeof *group.names, "%s (%s)", scenarios[i].name,
                 scenarios[i].options);
        group.tests[i] =
            (struct CMUnitTest){group.names[i], run_in_new_process, process_enter_sandbox,
                                process_leave_sandbox, (void *)&scenarios[i]};
    }
    return _cmocka_run_group_tests(basename(program), group.tests, count, NULL, NULL) != 0;
}

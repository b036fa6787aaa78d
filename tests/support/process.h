/* Running a shell command from a CMocka test, in a directory of its own. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include "assertions.h"

extern const char source_directory[];

struct outcome {
    int status; /* as from waitpid */
    char *output, *errors;
};

/* A fixture: the test runs in an empty directory, which is removed afterwards. Its commands find
 * the two trees in $TEST_SOURCE and $TEST_BUILD, and the library in $TEST_LIBRARY. */
int process_enter_sandbox(void **state);
int process_leave_sandbox(void **state);

#define SANDBOXED(test) \
    cmocka_unit_test_setup_teardown(test, process_enter_sandbox, process_leave_sandbox)

/* Kills the command if it hangs, and anything that it leaves running. The outcome lasts until the
 * sandbox is left. */
__attribute__((format(printf, 1, 2))) const struct outcome *process_run(const char *format, ...);

void assert_success(const struct outcome *outcome);
void assert_silent_success(const struct outcome *outcome);

/* The extended regular expression must match the whole text. */
void assert_matches(const char *text, const char *pattern);

#endif

/* Runs shell commands as a user would, in a scratch directory, with the built tenure in PATH. */
#ifndef TENURE_TESTS_CLI_SHELL_H
#define TENURE_TESTS_CLI_SHELL_H

#include "../support/assertions.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* The group's set-up and tear-down. Commands get $BUILD, $CC, $CXX, the directories $SUBJECTS and
 * $SAMPLES, and empty.c, which holds a main. TEST_CLI_BUILD names another $BUILD. */
int shell_enter(void **state);
int shell_leave(void **state);

/* Returns the exit status. */
int shell_run(const char *command);

/* Checks the exit status, and that the output and errors together hold a match for a glob. */
void expect(int status, const char *pattern, const char *command);

/* Runs a command that must succeed. */
void prepare(const char *command);

/* Skips the test unless the command succeeds. */
void require(const char *command);

#endif

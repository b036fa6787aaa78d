/* Commands that build the programs in this folder, and checks on how they run. */
#ifndef TESTS_REPLACING_BUILD_H
#define TESTS_REPLACING_BUILD_H

#include <stdbool.h>

#include "../support/process.h"

#define SOURCE " \"$TEST_SOURCE\"/tests/replacing/"
#define COMPILE "cc -O1 -fno-builtin -fPIC -D_GNU_SOURCE -I\"$TEST_SOURCE/src\" -c"
#define CXX_FLAGS " -std=c++17 -fsized-deallocation"
#define KEEP_ALL " -Wl,--no-as-needed "
#define PRELOADED "LD_PRELOAD=\"$TEST_LIBRARY\" TENURE_OPTIONS="

static const char *const every_mode[] = {"mode=manual", "mode=collect",
                                         "mode=audit:summary=0:snapshot=/dev/null"};
enum { MODE_COUNT = sizeof every_mode / sizeof *every_mode };

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define BUILD(...) assert_success(process_run(__VA_ARGS__))

static inline bool has_library(const char *name) {
    return process_run("test -e \"$(cc -print-file-name=%s)\"", name)->status == 0;
}

static inline void assert_output(const struct outcome *outcome, const char *expected) {
    assert_success(outcome);
    assert_string_equal(outcome->output, expected);
}

static inline void assert_output_in_every_mode(const char *command, const char *expected) {
    for (size_t i = 0; i < MODE_COUNT; i++)
        assert_output(process_run(PRELOADED "%s %s", every_mode[i], command), expected);
}

/* The pattern shows that the plain run did what the test is about. */
static inline void assert_unchanged_by_tenure(const char *command, const char *pattern) {
    const struct outcome *plain = process_run("%s", command);
    assert_success(plain);
    assert_matches(plain->output, pattern);
    assert_output_in_every_mode(command, plain->output);
}

#endif

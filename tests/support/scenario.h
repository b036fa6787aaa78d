/* A scenario is a CMocka test whose body runs in a new process, with the library preloaded: options
 * are fixed at start-up, and each test wants a heap without history. The body uses CMocka's
 * assertions, from any thread. */
#ifndef TESTS_SUPPORT_SCENARIO_H
#define TESTS_SUPPORT_SCENARIO_H

#include "common.h"
#include "process.h"

struct scenario {
    const char *name;
    void (*body)(void);
    const char *options;
    /* Shell words that go before the command. The test is skipped if they cannot run `true`. */
    const char *launcher;
    /* Judges the process, in its directory. The default is assert_silent_success. */
    void (*check)(const struct outcome *outcome);
    /* Instead of that, success with exactly this on standard error: see assert_matches. */
    const char *errors;
};

#define MANUAL "mode=manual"
#define COLLECT "mode=collect"

/* The options come first, then any other fields by name. */
#define SCENARIO(function, ...) \
    { .name = #function, .body = function, .options = __VA_ARGS__ }
#define IN_EVERY_MODE(function, ...) \
    SCENARIO(function, MANUAL, __VA_ARGS__), SCENARIO(function, COLLECT, __VA_ARGS__)

#define assert_fails(call, result, error) \
    do {                                  \
        errno = 0;                        \
        assert_true((call) == (result));  \
        assert_int_equal(errno, error);   \
    } while (0)

static inline int test_seed(void) {
    const char *seed = getenv("TEST_SEED");
    return seed ? atoi(seed) : 1;
}

/* All of main. An argument is a pattern that picks the tests to run. */
int scenarios_main(const struct scenario *scenarios, int count, char **argv);

#endif

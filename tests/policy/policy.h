/* For tests of pure arithmetic, which need no process of their own. */
#ifndef TESTS_POLICY_POLICY_H
#define TESTS_POLICY_POLICY_H

#include <stdlib.h>

#include "../support/assertions.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* The sequence follows from TEST_SEED. */
static inline size_t random_below(size_t limit) {
    static unsigned seed;
    if (!seed) {
        const char *chosen = getenv("TEST_SEED");
        seed = chosen ? atoi(chosen) : 1;
    }
    size_t high = rand_r(&seed);
    return (high << 31 | rand_r(&seed)) % limit;
}

/* Below 2 to the power of `bits`, with every order of magnitude as likely. */
static inline size_t random_amount(unsigned bits) {
    return random_below((size_t)1 << random_below(bits + 1));
}

#endif

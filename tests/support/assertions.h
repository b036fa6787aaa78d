/* CMocka, except that these two print their messages whole. Its own are cut off at 1 KB. */
#ifndef TESTS_SUPPORT_ASSERTIONS_H
#define TESTS_SUPPORT_ASSERTIONS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* What CMocka 2 offers in place of assert_in_range is not in CMocka 1. */
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>

#undef fail_msg
#define fail_msg(format, ...) (fprintf(stderr, "ERROR: " format "\n", ##__VA_ARGS__), fail())

#undef assert_string_equal
#define assert_string_equal(actual, expected) check_same_text(actual, expected, __FILE__, __LINE__)

static inline void check_same_text(const char *actual, const char *expected, const char *file,
                                   int line) {
    if (strcmp(actual, expected) == 0) return;
    fprintf(stderr, "ERROR: \"%s\" != \"%s\"\n", actual, expected);
    _fail(file, line);
}

#endif

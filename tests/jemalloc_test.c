/* jemalloc's own calls, in a program that is linked with it. */
#include "support/process.h"

#define PRELOADED "LD_PRELOAD=\"$TEST_LIBRARY\" TENURE_OPTIONS="

static void assert_served_by(const char *environment, const char *allocator) {
    const struct outcome *outcome = process_run("%s ./user", environment);
    assert_success(outcome);
    assert_string_equal(outcome->errors, "");
    assert_string_equal(outcome->output, allocator);
}

static void they_share_the_heap_with_malloc_in_every_mode(void **state) {
    (void)state;
    if (process_run("test -e \"$(cc -print-file-name=libjemalloc.so.2)\"")->status != 0) skip();
    assert_success(
        process_run("cc -O2 -fno-builtin -fPIC -D_GNU_SOURCE -I\"$TEST_SOURCE/src\" "
                    "\"$TEST_SOURCE/tests/jemalloc_user.c\" -l:libjemalloc.so.2 -o user"));
    assert_served_by("", "jemalloc\n");
    assert_served_by(PRELOADED "mode=manual", "tenure\n");
    assert_served_by(PRELOADED "mode=collect:verify=1:collect_every=16M", "tenure\n");
    assert_served_by(PRELOADED "mode=audit:summary=0", "tenure\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {SANDBOXED(they_share_the_heap_with_malloc_in_every_mode)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

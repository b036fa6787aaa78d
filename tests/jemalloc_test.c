/* jemalloc's own calls, in a program that is linked with it. */
#include "support/process.h"

#define PRELOADED "LD_PRELOAD=\"$TEST_LIBRARY\" TENURE_OPTIONS="

static void assert_served_by(const char *environment, const char *allocator) {
    const struct outcome *outcome = process_run("%s ./user", environment);
    assert_success(outcome);
    assert_string_equal(outcome->errors, "");
    assert_string_equal(outcome->output, allocator);
}

#define COMPILE "cc -O2 -fno-builtin -D_GNU_SOURCE -I\"$TEST_SOURCE/src\" \"$TEST_SOURCE\"/tests/"
#define JEMALLOC " -Wl,--no-as-needed -l:libjemalloc.so.2"

static void need_jemalloc(void) {
    if (process_run("test -e \"$(cc -print-file-name=libjemalloc.so.2)\"")->status != 0) skip();
}

static void assert_served_in_every_mode(const char *compilation) {
    need_jemalloc();
    assert_success(process_run("%s -o user", compilation));
    assert_served_by("", "jemalloc\n");
    assert_served_by(PRELOADED "mode=manual", "tenure\n");
    assert_served_by(PRELOADED "mode=collect:verify=1:collect_every=16M", "tenure\n");
    assert_served_by(PRELOADED "mode=audit:summary=0", "tenure\n");
}

static void they_share_the_heap_with_malloc_in_every_mode(void **state) {
    (void)state;
    assert_served_in_every_mode(COMPILE "jemalloc_user.c -fPIC" JEMALLOC);
}

static void mallctl_describes_the_heap_when_bound_lazily(void **state) {
    (void)state;
    assert_served_in_every_mode(COMPILE "jemalloc_control.c -fPIC -Wl,-z,lazy" JEMALLOC);
}

static void mallctl_describes_the_heap_when_bound_at_load_time(void **state) {
    (void)state;
    assert_served_in_every_mode(COMPILE "jemalloc_control.c -fPIC -Wl,-z,now,-z,relro" JEMALLOC);
    assert_served_in_every_mode(COMPILE "jemalloc_control.c -fPIC -fno-plt -no-pie" JEMALLOC);
}

static void a_weak_mallctl_tells_whether_jemalloc_is_there(void **state) {
    (void)state;
    need_jemalloc();
    assert_success(process_run(COMPILE "jemalloc_seeker.c -fPIC -o user"));
    assert_served_by(PRELOADED "mode=manual", "absent\n");
    assert_served_by("LD_PRELOAD=\"$TEST_LIBRARY libjemalloc.so.2\"", "present\n");
    assert_served_by("LD_PRELOAD=\"libjemalloc.so.2 $TEST_LIBRARY\"", "present\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(they_share_the_heap_with_malloc_in_every_mode),
        SANDBOXED(mallctl_describes_the_heap_when_bound_lazily),
        SANDBOXED(mallctl_describes_the_heap_when_bound_at_load_time),
        SANDBOXED(a_weak_mallctl_tells_whether_jemalloc_is_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

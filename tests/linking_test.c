/* The library as the linker and the loader see it. */
#include "support/process.h"

static void assert_prints(const struct outcome *outcome, const char *expected) {
    assert_success(outcome);
    assert_string_equal(outcome->errors, "");
    assert_string_equal(outcome->output, expected);
}

static void a_program_may_define_its_options(void **state) {
    (void)state;
    assert_prints(process_run("\"$TEST_BUILD/tests/linked\""), "2\n");
}

static void the_environment_overrides_them_key_by_key(void **state) {
    (void)state;
    assert_prints(process_run("TENURE_OPTIONS=verify=1 \"$TEST_BUILD/tests/linked\""), "2\n");
    assert_prints(process_run("TENURE_OPTIONS=loh_threshold=8K \"$TEST_BUILD/tests/linked\""),
                  "0\n");
    assert_prints(process_run("TENURE_OPTIONS=mode=manual \"$TEST_BUILD/tests/linked\""), "-1\n");
}

static void exports_are_exactly_the_list(void **state) {
    (void)state;
    const struct outcome *listed = process_run(
        "cpp -P \"$TEST_SOURCE/preload/exports.map\" | grep -oE '\\w+;' | tr -d ';' | sort");
    assert_matches(listed->output, ".*\nmalloc\n.*\ntenure_collect\n.*");
    assert_prints(
        process_run("nm -D --defined-only --format=just-symbols \"$TEST_LIBRARY\" | sort"),
        listed->output);
}

/* Anything more would be loaded into every program, and libunwind would take over its exceptions.
 */
static void only_the_c_library_is_needed(void **state) {
    (void)state;
    assert_prints(process_run("objdump -p \"$TEST_LIBRARY\" | "
                              "awk '$1 == \"NEEDED\" && $2 !~ /^ld-linux/ { print $2 }'"),
                  "libc.so.6\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(a_program_may_define_its_options),
        SANDBOXED(the_environment_overrides_them_key_by_key),
        SANDBOXED(exports_are_exactly_the_list),
        SANDBOXED(only_the_c_library_is_needed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

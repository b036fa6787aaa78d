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

/* libunwind needs liblzma, and the loader would give the plug-in any library that has that name. */
static void a_plugin_gets_the_libraries_that_it_brings(void **state) {
    (void)state;
    assert_success(process_run(
        "for name in liblzma.so.5 libunwind.so.8 libunwind-x86_64.so.8; do "
        "mkdir -p own && echo 'int own(void) { return 0; }' | "
        "gcc -shared -xc - -Wl,-soname,$name -o own/$name && "
        "echo 'int own(void); int use(void) { return own(); }' | "
        "gcc -shared -fPIC -xc - -xnone own/$name -Wl,-rpath,\"$PWD/own\" -o $name.plugin || exit; "
        "done; echo 'int main(int n, char **v) { return !dlopen(v[1], RTLD_NOW); }' | "
        "gcc -include dlfcn.h -xc - -o host || exit; "
        "for mode in collect audit; do for plugin in ./*.plugin; do "
        "LD_PRELOAD=\"$TEST_LIBRARY\" TENURE_OPTIONS=mode=$mode ./host $plugin || exit; "
        "done; done"));
}

/* The loader passes over such files too. */
static void a_file_that_is_no_libunwind_is_passed_over(void **state) {
    (void)state;
    assert_prints(process_run("mkdir empty text && : >empty/libunwind-x86_64.so.8 && "
                              "seq 1000 >text/libunwind-x86_64.so.8 && "
                              "LD_LIBRARY_PATH=:empty:missing:text: LD_PRELOAD=\"$TEST_LIBRARY\" "
                              "TENURE_OPTIONS=mode=audit:summary=0:snapshot=/dev/null "
                              "grep -c 'r-xp.*/libunwind-x86_64' /proc/self/maps"),
                  "1\n");
}

/* The quick_exit of before glibc 2.24 runs the destructors of thread-local objects. */
static void wrappers_call_the_default_version(void **state) {
    (void)state;
    assert_prints(process_run("echo 'struct S { ~S() { abort(); } }; thread_local S s; "
                              "int main() { S *volatile used = &s; quick_exit(!used); }' | "
                              "g++ -include stdlib.h -xc++ - -o quick && "
                              "LD_PRELOAD=\"$TEST_LIBRARY\" ./quick"),
                  "");
}

static void another_page_size_is_refused(void **state) {
    (void)state;
    const struct outcome *outcome =
        process_run("echo 'long getauxval(long key) { return key == 6 ? 16384 : 0; } main() {}' | "
                    "gcc -w -std=gnu89 -rdynamic -xc - -o big_pages && "
                    "! LD_PRELOAD=\"$TEST_LIBRARY\" ./big_pages");
    assert_success(outcome);
    assert_matches(outcome->errors, "tenure: pages of 16384 bytes are not supported.*");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(a_program_may_define_its_options),
        SANDBOXED(the_environment_overrides_them_key_by_key),
        SANDBOXED(exports_are_exactly_the_list),
        SANDBOXED(only_the_c_library_is_needed),
        SANDBOXED(a_plugin_gets_the_libraries_that_it_brings),
        SANDBOXED(a_file_that_is_no_libunwind_is_passed_over),
        SANDBOXED(wrappers_call_the_default_version),
        SANDBOXED(another_page_size_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

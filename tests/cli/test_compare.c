#include "shell.h"

#define COMPARE "tenure compare --runs 2 --columns glibc,tenure "

TEST(reports_each_metric_and_provider) {
    expect(0,
           "glibc */libc.so.6\n*tenure */libtenure.so*tenure-collect */libtenure.so*"
           "wall time*CPU time*peak memory*page faults*Medians of 1 run,",
           "tenure compare --runs 1 --collect true");
}

TEST(interleaves_after_a_warm_up) {
    expect(0, "glibc tenure tenure glibc glibc tenure \n",
           COMPARE "sh -c 'printf \"%s \" $TENURE_COLUMN >>order' && cat order && echo");
}

TEST(keeps_the_probe_out_of_timed_runs) {
    expect(0, "probed 2\n",
           COMPARE "sh -c 'echo $LD_PRELOAD >>preloads' && echo probed $(grep -c probe preloads)");
}

TEST(sets_the_mode_of_each_column) {
    expect(0, "tenure *markers=2:mode=manual\ntenure-collect *markers=2:mode=collect\n",
           "TENURE_OPTIONS=mode=collect tenure compare -n1 --markers=2 --columns "
           "tenure,tenure-collect "
           "sh -c 'echo $TENURE_COLUMN $TENURE_OPTIONS >>modes' && cat modes");
}

TEST(compacts_in_one_column_and_says_what_it_cannot_show) {
    expect(0,
           "Note: tenure-compact: peak memory cannot show*\ntenure mode=manual\ntenure-compact "
           "mode=manual:compact=1\n",
           "tenure compare -n1 --compact sh -c 'echo $TENURE_COLUMN $TENURE_OPTIONS >>options' && "
           "grep ^tenure options | LC_ALL=C sort -u");
}

TEST(flags_a_program_with_its_own_malloc) {
    prepare("echo 'void *__libc_malloc(unsigned long); void *malloc(unsigned long n) { return "
            "__libc_malloc(n); }' >own.c && $CC own.c empty.c -o own");
    expect(1, "WARNING: tenure: ./own took malloc from ./own", COMPARE "./own");
    expect(1, "WARNING: tenure: ./own took malloc from ./own", COMPARE "sh -c './own; env true'");
}

TEST(sees_through_the_stub_of_a_fixed_address_program) {
    prepare("echo 'void *malloc(unsigned long); void *address(void) { return malloc; }' >stub.c && "
            "$CC -fno-pic -no-pie stub.c empty.c -o stub");
    expect(0, "tenure */libtenure.so", COMPARE "./stub");
}

TEST(flags_failed_runs) {
    expect(1, "tenure *failed*WARNING: tenure: the command exited with status 3: oops",
           COMPARE "sh -c 'test $TENURE_COLUMN = glibc || { echo oops >&2; exit 3; }'");
    expect(1, "WARNING: tenure: the command was killed by signal 9",
           COMPARE "sh -c 'test $TENURE_COLUMN = glibc || kill -9 $$'");
    expect(1, "WARNING: glibc: the command exited",
           COMPARE "sh -c 'test $TENURE_COLUMN = tenure || mkdir once'");
    expect(1, "nothing to compare: under glibc, false exited with status 1", COMPARE "false");
}

TEST(flags_different_output) {
    expect(1, "WARNING: tenure: the output differs", COMPARE "printenv TENURE_COLUMN");
    expect(1, "WARNING: glibc: the output varies", COMPARE "sh -c 'echo $$'");
    expect(0, "wall time", COMPARE "--ignore-output sh -c 'echo $$'");
    expect(0, "Note: tenure: standard error differs*'tenure'",
           COMPARE "sh -c 'echo $TENURE_COLUMN >&2'");
}

TEST(gives_every_run_the_same_input) {
    prepare("seq 100000 >numbers && tail -n +2 numbers >rest");
    prepare("seq 100000 | " COMPARE "cmp - numbers");
    prepare("{ read -r first; " COMPARE "cmp - rest; } <numbers");
    prepare(COMPARE "cmp - /dev/null <&-");
}

TEST(measures_the_memory_of_descendants) {
    expect(0, "peak memory\n  glibc *6[4-9].? MiB*largest process",
           "tenure compare -n1 --columns glibc sh -c 'dd if=/dev/zero of=/dev/null bs=64M count=1 "
           "status=none; :'");
}

TEST(writes_json) {
    expect(0,
           "{\n*\"runs\": 2,*\"name\": \"tenure\",*\"problems\": [[]],*\"peak_bytes\": "
           "{*\"ratio\"*\"samples\"",
           COMPARE "--json out.json true >/dev/null && cat out.json");
    expect(0, "\"a[?]b\"", COMPARE "--json - true \"$(printf 'a\\377b')\"");
    expect(125, "cannot write /dev/full", COMPARE "--json /dev/full true");
}

TEST(adds_other_allocators) {
    expect(0, "  copy */copy.so\n",
           "cp \"$BUILD/.libs/libtenure.so\" copy.so && tenure compare -n1 --with copy=./copy.so "
           "sh -c 'cd /; env true'");
    expect(125, "libm.so.6 cannot be loaded, or does not define malloc",
           "tenure compare --with m=libm.so.6 true");
}

TEST(says_how_to_install_jemalloc) {
    expect(0, "apt install libjemalloc2*wall time",
           "mkdir hide && touch hide/libjemalloc.so.2 && LD_LIBRARY_PATH=hide tenure compare -n1 "
           "true");
}

TEST(names_bad_arguments) {
    expect(125, "'0' for --runs", "tenure compare --runs 0 true");
    expect(125, "'3x' for --runs", "tenure compare --runs 3x true");
    expect(125, "expected NAME=LIBRARY", "tenure compare --with libm.so.6 true");
    expect(125, "./absent.so: No such file", "tenure compare --with a=./absent.so true");
    expect(125, "unknown column 'other'", "tenure compare --columns other true");
    expect(125, "'glibc' twice", "tenure compare --columns glibc,glibc true");
    expect(127, "command not found", "tenure compare absent");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reports_each_metric_and_provider),
        cmocka_unit_test(interleaves_after_a_warm_up),
        cmocka_unit_test(keeps_the_probe_out_of_timed_runs),
        cmocka_unit_test(sets_the_mode_of_each_column),
        cmocka_unit_test(compacts_in_one_column_and_says_what_it_cannot_show),
        cmocka_unit_test(flags_a_program_with_its_own_malloc),
        cmocka_unit_test(sees_through_the_stub_of_a_fixed_address_program),
        cmocka_unit_test(flags_failed_runs),
        cmocka_unit_test(flags_different_output),
        cmocka_unit_test(gives_every_run_the_same_input),
        cmocka_unit_test(measures_the_memory_of_descendants),
        cmocka_unit_test(writes_json),
        cmocka_unit_test(adds_other_allocators),
        cmocka_unit_test(says_how_to_install_jemalloc),
        cmocka_unit_test(names_bad_arguments),
    };
    return cmocka_run_group_tests(tests, shell_enter, shell_leave);
}

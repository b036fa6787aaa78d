#include <stdlib.h>

#include "cli/support.h"
#include "shell.h"

#define COMPARE "tenure compare --runs 2 --columns glibc,tenure "

#define BY_COLUMN(glibc, tenure) \
    "sh -c 'test $TENURE_COLUMN = glibc && echo " glibc " || echo " tenure "'"

TEST(reports_each_metric_and_provider) {
    expect(0,
           "glibc */libc.so.6\n*tenure */libtenure.so*tenure-collect */libtenure.so*"
           "wall time*CPU time*peak memory*page faults*Medians of 1 run.",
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
    expect(1, "nothing to compare: under glibc, the command exited with status 1", COMPARE "false");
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
    expect(0, "peak memory\n  glibc *6[4-9].? MiB*memory and faults are totals",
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

TEST(keeps_earlier_files_when_it_fails) {
    prepare("echo keep | tee old.html >old.json");
    expect(1, "nothing to compare", COMPARE "--html=old.html --json=old.json false");
    expect(125, "cannot write absent/page", COMPARE "--json=old.json --html=absent/page true");
    expect(125, "cannot write old.html/page", COMPARE "--html=old.html/page touch started");
    expect(1, "nothing to compare", COMPARE "--html=new.html false");
    expect(0, "keep\nkeep\n", "cat old.html old.json && test ! -e new.html -a ! -e started");
}

TEST(changes_a_file_only_once_the_output_is_whole) {
    prepare("echo keep >draft");
    FILE *stream = output_open("draft");
    fputs("whole\n", stream);
    fflush(stream);
    prepare("test $(cat draft) = keep");
    output_close(stream, "draft");
    prepare("test $(cat draft) = whole");
}

TEST(does_not_judge_noise_by_too_few_runs) {
    expect(0, "tenure            1   0.50x  noise unknown\n*One run cannot tell*--runs=4",
           COMPARE "-n1 --metric=m=.+ " BY_COLUMN("2", "1"));
    expect(0, "0.50x  noise unknown\n*So few runs cannot tell",
           COMPARE "-n3 --metric=m=.+ " BY_COLUMN("2", "1"));
    expect(0, "1.00x  within noise\n", COMPARE "-n4 --metric=m=.+ echo 1");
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

TEST(gives_a_column_its_own_environment) {
    expect(0, "tuned */libtenure.so*\ntenure - mode=manual\ntuned a=b:c mode=manual:markers=2\n",
           "tenure compare -n1 --with tuned=tenure --env tuned:KNOB=a=b:c --columns tenure,tuned "
           "--env tuned:TENURE_OPTIONS=markers=2 "
           "sh -c 'echo $TENURE_COLUMN ${KNOB:--} $TENURE_OPTIONS >>knobs' && cat knobs");
    expect(0, "with the --env of tenure: *misspelt",
           COMPARE "--env tenure:LD_PRELOAD=misspelt.so true");
    expect(125, "TENURE_OPTIONS: unknown option 'misspelt'",
           COMPARE "--env tenure:TENURE_OPTIONS=misspelt=1 touch ran");
    expect(125, "TENURE_OPTIONS: bad value 'x' for option markers",
           "TENURE_OPTIONS=markers=x " COMPARE "touch ran");
    prepare("test ! -e ran");
    expect(125, "expected COLUMN:NAME=VALUE", COMPARE "--env KNOB=a:b true");
    expect(125, "--env names 'other'", COMPARE "--env other:KNOB=1 true");
}

static void expect_metric(const char *value, const char *pattern, const char *output) {
    char *line = formatted("m (from the output)\n  glibc %12s\n", value);
    char *command = formatted("tenure compare -n1 --columns glibc --metric='m=%s' printf '%s'",
                              pattern, output);
    expect(0, line, command);
    free(command);
    free(line);
}

TEST(reads_the_last_match_of_a_metric) {
    expect_metric("30.5", "^SET: ([0-9.]+)$", "SET: 10\\rSET: 20\\rSET: 30.5\\r\\nGET: 40\\n");
    expect_metric("1234.5", "SET.*([0-9]+) requests", "SET: 1234.5 requests");
    expect_metric("1234567", "([\\d,]+)\\s+ops", "\\0 1,234,567 ops");
    expect_metric("100", "a,([0-9]+)", "a,100,200");
    expect_metric("1.5", "p99=[0-9.]+", "p99=1.5");
    expect_metric("-2000", "is (.*)", "is -2e3");
    expect_metric("7", "p99\\n *(\\d+)", "p99\\r\\n  7\\r\\n8");
    expect(0, "m (lower is better)\n  glibc    *5 +",
           COMPARE "--metric='m:lower=[0-9]+' sh -c 'echo 5 >&2'");
}

TEST(keeps_a_metric_in_one_unit) {
    expect(0, "glibc *1.8 ms *tenure *0.9 ms *0.50x",
           COMPARE "--metric='m=[0-9.]+' " BY_COLUMN("1.8ms", "900us"));
    expect(1, "WARNING: tenure: --metric m changed its unit from 'ms' to 'KB'",
           COMPARE "--metric='m=[0-9.]+' " BY_COLUMN("1.8ms", "900KB"));
}

TEST(names_a_bad_metric) {
    expect(125, "bad regular expression '(a' for --metric m: ", COMPARE "--metric='m=(a' true");
    expect(125, "expected NAME[[]:lower|:higher]=REGEX", COMPARE "--metric=m:less=a true");
    expect(125, "expected NAME[[]:lower|:higher]=REGEX", COMPARE "--metric=m true");
    expect(125, "--metric names 'm' twice", COMPARE "--metric=m=a --metric=m=b true");
    expect(1, "--metric m found no match for 'a'; the output ends 'b'",
           COMPARE "--metric=m=a echo b");
    expect(1, "matched 'nan', which is not a number", COMPARE "--metric='m=.+' echo nan");
    expect(1, "matched '1,5', which is not a number", COMPARE "--metric='m=.+' echo 1,5");
}

/* Each column prints the next of its own numbers in each run; the first goes to the warm-up. */
static void expect_verdict(const char *pattern, const char *flags, const char *a, const char *b,
                           const char *c) {
    char *command = formatted(
        "for c in 'a %s' 'b %s' 'c %s'; do printf '%%s\\n' $c >${c%%%% *}; done; "
        "tenure compare --with a=glibc --with b=glibc --with c=glibc --columns a,b,c %s sh -c "
        "'f=$TENURE_COLUMN; echo 0$(head -n1 $f | tr -d a-c); sed -i 1d $f' | tail -n1",
        a, b, c, flags);
    expect(0, pattern, command);
    free(command);
}

TEST(ends_with_a_verdict_that_is_true_to_the_noise) {
    const char *low = "10 11 12 13 14", *near = "9 12 13 15 16", *high = "20 22 24 26 28";
    expect_verdict("Verdict: m is lowest under b (0.50x that of c, but not clearly apart from a). "
                   "Peak memory ",
                   "-n5 --metric=m:lower=.+", near, low, high);
    expect_verdict("Verdict: m is highest under c (1.85x that of a). ", "-n5 --metric=m:higher=.+",
                   near, low, high);
    /* A test of these two alone would tell them apart. */
    expect_verdict("Verdict: m shows no clear difference. ", "-n5 --metric=m=.+", "10 11 12 13 21",
                   high, high);
    expect_verdict("Verdict: m shows no clear difference. ", "-n5 --metric=m=.+",
                   "500 500 500 500 500", "501 501 501 501 501", "502 502 502 502 502");
    expect_verdict("Verdict: none, since it takes 5 runs to tell 3 columns apart",
                   "-n4 --metric=m=.+", low, low, high);
    expect(1, "Verdict: none, since that takes two columns without a warning",
           COMPARE "printenv TENURE_COLUMN");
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
        cmocka_unit_test(keeps_earlier_files_when_it_fails),
        cmocka_unit_test(changes_a_file_only_once_the_output_is_whole),
        cmocka_unit_test(does_not_judge_noise_by_too_few_runs),
        cmocka_unit_test(adds_other_allocators),
        cmocka_unit_test(says_how_to_install_jemalloc),
        cmocka_unit_test(gives_a_column_its_own_environment),
        cmocka_unit_test(reads_the_last_match_of_a_metric),
        cmocka_unit_test(keeps_a_metric_in_one_unit),
        cmocka_unit_test(names_a_bad_metric),
        cmocka_unit_test(ends_with_a_verdict_that_is_true_to_the_noise),
        cmocka_unit_test(names_bad_arguments),
    };
    return cmocka_run_group_tests(tests, shell_enter, shell_leave);
}

/* Failing a build: baselines, generated suppressions, test runners and LeakSanitizer's calls. */
#include "shell.h"

#define GATE "tenure audit -q --error-exitcode=9 "

static int set_up(void **state) {
    return shell_enter(state) ||
           shell_run("$CC -g $SUBJECTS/growing.c -o growing && "
                     "tenure audit --json=base.json --snapshot=old ./growing 3 && "
                     "$CC -g -O1 -fno-builtin -DPADDING $SUBJECTS/growing.c -o growing && "
                     "$CC -g -w $SUBJECTS/misuse.c -o misuse");
}

TEST(a_baseline_excuses_old_leaks_after_a_rebuild) {
    expect(9, "", GATE "./growing 3");
    prepare("test -z \"$(" GATE "--baseline=base.json ./growing 3 2>&1 || echo failed)\"");
    expect(0, "no leak is new or has grown", "tenure audit --baseline=base.json ./growing 1");
}

TEST(a_baseline_excuses_nothing_new_or_grown) {
    expect(9, "Grown from 400 bytes in 4 blocks to 500 bytes in 5 blocks from lose_old",
           GATE "--baseline=base.json ./growing 4");
    /* The total has shrunk. */
    expect(9, "1 leak new or grown*New: 100 bytes in 1 block from lose_fresh",
           GATE "--baseline=base.json --json=new.json ./growing 0 1");
    expect(0, "true\n100", "jq '.baseline | .is_worse, .grown[0].new.bytes' new.json");
    expect(0, "", "cat base.json new.json >both && " GATE "--baseline=both ./growing 2 1");
}

TEST(a_baseline_may_be_untidy_but_not_wrong) {
    expect(0, "",
           "jq -S . base.json | sed 's/$/\\r/;G' >untidy && " GATE "--baseline=untidy ./growing 3");
    expect(125, "old is no baseline", GATE "--baseline=old ./growing 3");
    expect(125, "cut is no baseline",
           "head -c -90 base.json >cut && " GATE "--baseline=cut ./growing 3");
    expect(125, "made with --num-callers=12",
           GATE "--num-callers=3 --baseline=base.json ./growing 3");
}

TEST(diff_follows_sites_across_a_rebuild) {
    prepare(
        "tenure audit --snapshot=same ./growing 3 && tenure audit --snapshot=more ./growing 0 1");
    prepare("tenure diff --error-exitcode=9 old same >text && ! grep -E 'Grew|Shrank' text");
    expect(9, "Grew, or changed kind: 1 site*from lose_fresh*Shrank: 1 site",
           "tenure diff --error-exitcode=9 old more");
    expect(0, "", "tenure diff --error-exitcode=9 --errors-for-leak-kinds=reachable old more");
}

TEST(writes_a_file_of_suppressions_without_repeats) {
    prepare(
        "tenure audit --gen-suppressions-file=all.supp sh -c './growing 2; ./growing 2 1; :' && "
        "test $(grep -c lose_old all.supp) = 1");
    expect(0, "", GATE "--suppressions=all.supp ./growing 5 5");
    expect(0, "leak:^lose_old$\n",
           "tenure report --gen-suppressions=lsan --gen-suppressions-file=lines same "
           ">/dev/null && test $(wc -l <lines) = 1 && cat lines");
}

TEST(suppresses_no_more_than_one_site_of_stripped_code) {
    prepare("$CC -s $SUBJECTS/growing.c -o stripped && for format in all lsan; do "
            "tenure audit --gen-suppressions=$format --gen-suppressions-file=narrow ./stripped 1 "
            "&& " GATE "--suppressions=narrow ./stripped 1 && ! " GATE
            "--suppressions=narrow ./stripped 1 1 || exit; done");
}

TEST(stands_in_for_valgrind_in_ctest) {
    require("ctest --version");
    prepare(
        "mkdir project && printf '%s\\n' 'cmake_minimum_required(VERSION 3.10)' 'project(p NONE)' "
        "'include(CTest)' \"add_test(clean $(command -v cmp) --version)\" \"add_test(leaky "
        "$PWD/growing 0 1)\" "
        "\"add_test(twice $PWD/misuse twice)\" \"add_test(unseen $PWD/misuse unseen)\" "
        ">project/CMakeLists.txt && "
        "cmake -S project -B project -DMEMORYCHECK_TYPE=Valgrind "
        "-DMEMORYCHECK_COMMAND=$BUILD/tenure-memcheck");
    expect(0, "leaky*Defects: 2*Memory Leak - 2", "cd project && ctest -T memcheck -R leaky");
    expect(0, "FIM - 1", "cd project && ulimit -c 0 && ! ctest -T memcheck -R twice");
    expect(0, "leaks and bad frees only", "cat project/Testing/Temporary/MemoryChecker.3.log");
    expect(0, "unseen*Failed*Potential Memory Leak - 1",
           "cd project && ! ctest -T memcheck -R unseen");
    prepare("cd project && ctest -T memcheck -R clean >text && cat text && ! grep Defects text");
}

TEST(stands_in_for_valgrind_by_its_status) {
    expect(1, "== 100 bytes in 1 blocks are definitely lost in loss record 1 of 1",
           "tenure-memcheck ./growing 0");
    expect(7, "",
           "tenure-memcheck --error-exitcode=7 --num-callers=30 --tool=memcheck --leak-check=full "
           "--show-reachable=no --track-origins=yes --log-file=log ./growing 0");
    expect(0, "definitely lost: 100 bytes", "tenure-memcheck --leak-check=summary ./growing 0");
    expect(125, "cannot do --tool=helgrind", "tenure-memcheck --tool=helgrind --help");
}

TEST(heeds_the_calls_of_leaksanitizer) {
    prepare("$CC -g $SUBJECTS/annotated.c -o annotated && echo leak:lose_listed >\"it's listed\"");
    expect(0, "00001\n", "tenure audit --suppressions=\"it's listed\" ./annotated 2>text");
    expect(0,
           "still running*lost from lose_really*exited with*definitely lost: 400 bytes in 1 block*"
           "leak:lose_known (__lsan_default_suppressions:2)",
           "cat text");
    expect(0, "00011\n", "tenure run --mode=audit ./annotated 2>/dev/null");
    expect(23, "001", "tenure audit ./annotated strict 2>/dev/null");
    expect(0, "00000\n", "tenure run ./annotated");
}

TEST(no_gate_passes_what_it_could_not_see) {
    expect(125, "could not be examined", "tenure-memcheck --log-file=log ./misuse unseen");
    expect(0, "100 bytes in 1 blocks are possibly lost", "cat log");
    expect(125, "no report", "tenure-memcheck --log-file=log env -i /bin/true");
    expect(125, "misuse unseen*not examined*the check fails", GATE "sh -c './misuse unseen; :'");
    expect(0, "", GATE "--trace-children=no sh -c './misuse unseen; :'");
    expect(0, "", "tenure audit ./misuse unseen");
}

TEST(generates_no_rule_from_a_shared_name) {
    prepare("$CXX -g -O2 $SUBJECTS/lambdas.cc -o lambdas");
    expect(0, "[[]7000 60]\n[[]7000 60]",
           "for format in all lsan; do "
           "tenure audit -q --gen-suppressions=$format --gen-suppressions-file=rules ./lambdas "
           "2>text; "
           "tenure audit -q --suppressions=rules --json=- ./lambdas more 2>text | "
           "jq -r '.leaks | \"[\\(.definite.bytes) \\(.suppressed.bytes)]\"'; done");
    expect(0, "leak:^known()$", "cat rules");
}

TEST(files_are_written_though_the_reader_has_left) {
    prepare("unread() { rm -f file*; perl -e 'pipe R, W; close R; open STDOUT, \">&W\"; "
            "$SIG{PIPE} = \"DEFAULT\"; exec @ARGV' tenure \"$@\"; test $? != 0 && test -s file; }; "
            "unread report --json=file old && unread report --json=- --html=file old && "
            "unread diff --json=file --folded=- old old && "
            "unread audit --log-file=- --json=file sh -c './growing 1; :'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_baseline_excuses_old_leaks_after_a_rebuild),
        cmocka_unit_test(a_baseline_excuses_nothing_new_or_grown),
        cmocka_unit_test(a_baseline_may_be_untidy_but_not_wrong),
        cmocka_unit_test(diff_follows_sites_across_a_rebuild),
        cmocka_unit_test(writes_a_file_of_suppressions_without_repeats),
        cmocka_unit_test(suppresses_no_more_than_one_site_of_stripped_code),
        cmocka_unit_test(stands_in_for_valgrind_in_ctest),
        cmocka_unit_test(stands_in_for_valgrind_by_its_status),
        cmocka_unit_test(heeds_the_calls_of_leaksanitizer),
        cmocka_unit_test(no_gate_passes_what_it_could_not_see),
        cmocka_unit_test(generates_no_rule_from_a_shared_name),
        cmocka_unit_test(files_are_written_though_the_reader_has_left),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

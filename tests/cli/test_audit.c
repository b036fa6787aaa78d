/* tenure audit, as it behaves towards the command and whoever started it. */
#include "shell.h"

#define TOTALS                                                                                    \
    "SUMMARY: 3,040 bytes in 4 blocks definitely lost, 24 bytes in 1 block indirectly lost, 300 " \
    "bytes in 1 block possibly lost, "

static int set_up(void **state) {
    return shell_enter(state) || shell_run("$CC -g -O2 $SUBJECTS/leaks.c -o leaks");
}

TEST(reports_each_kind_largest_first) {
    expect(0,
           "Definitely lost: 2 sites*3,000 bytes in 3 blocks definitely lost from lose_buffers"
           "*40 bytes in 1 block definitely lost from new_node*and through them 24 bytes more"
           "*24 bytes in 1 block indirectly lost from lose_node*at calloc"
           "*300 bytes in 1 block possibly lost from keep_interior*" TOTALS,
           "tenure audit ./leaks");
    prepare("tenure audit ./leaks 2>text && test $(grep -c SUMMARY: text) = 1 && "
            "tail -n 1 text | grep ^SUMMARY:");
}

TEST(says_why_blocks_are_alive) {
    expect(0,
           "70,000 bytes in 1 block still reachable from keep_table*by generation:*"
           "kept alive by global registry in leaks\n"
           "      -> 40 bytes from new_node (leaks.c:*), at +0\n"
           "      -> 70,000 bytes from this site\n",
           "tenure audit -v ./leaks");
}

TEST(leaves_the_command_its_streams_and_status) {
    expect(0, "[[]in out]", "echo \"[$(echo in | tenure audit sed 's/$/ out/' 2>/dev/null)]\"");
    expect(7, "exited with status 7", "tenure audit perl -e 'exit 7'");
    expect(3, "called _exit with status 3*" TOTALS, "tenure audit ./leaks _exit");
    expect(127, "absent: command not found", "tenure audit absent");
    /* Without the listener, since glibc takes its own signal 33 when a second thread starts. */
    prepare("show='grep -E ^Sig(Blk|Ign) /proc/self/status'; trap '' USR1; "
            "test \"$($show)\" = \"$(tenure audit --inspect=0 $show 2>/dev/null)\"");
}

TEST(dies_by_the_commands_signal) {
#define SIGNAL_OF(command) \
    "ulimit -c 0; perl -e 'system @ARGV; print \"signal \", $? & 127' " command
    expect(0, "killed by SIGABRT*" TOTALS "*signal 6", SIGNAL_OF("tenure audit ./leaks abort"));
    expect(0, "killed by SIGTERM*" TOTALS "*signal 15",
           SIGNAL_OF("tenure audit --error-exitcode=1 ./leaks term"));
    expect(0, "killed by SIGKILL*leak kinds*in use*signal 9",
           SIGNAL_OF("tenure audit ./leaks kill"));
}

TEST(passes_signals_on) {
    expect(9, "caught*SUMMARY:",
           "mkfifo ready; tenure audit perl -e '$SIG{TERM} = sub { warn \"caught\"; exit 9 }; "
           "open F, \">ready\"; close F; sleep 1 for 1..60' & cat ready; kill $!; wait $!");
}

TEST(reports_with_standard_error_closed) {
    expect(0, TOTALS, "tenure audit ./leaks close");
    expect(3, "3040",
           "tenure audit --json=closed ./leaks _exit 2>&-; status=$?; "
           "jq .leaks.definite.bytes closed && exit $status");
    expect(0, TOTALS, "tenure audit --log-file=log ./leaks 2>&- >&- <&- && cat log");
}

TEST(turns_leaks_into_a_status) {
    expect(42, TOTALS, "tenure audit --error-exitcode=42 ./leaks");
    expect(42, TOTALS, "tenure audit --error-exitcode=42 sh -c './leaks; exit 0'");
    expect(3, "", "tenure audit --error-exitcode=42 --errors-for-leak-kinds=none ./leaks _exit");
    prepare("echo leak:lose_ >lost.supp");
    expect(0, "[[]]",
           "echo \"[$(tenure audit -q --error-exitcode=42 --suppressions=lost.supp "
           "./leaks 2>&1 || echo failed)]\"");
    expect(42, "",
           "tenure audit --error-exitcode=42 --suppressions=lost.supp "
           "--errors-for-leak-kinds=possible ./leaks");
    expect(125, "wrote no snapshot", "tenure audit --error-exitcode=42 env -i ./leaks");
}

TEST(chooses_what_to_list) {
    prepare("tenure audit --show-leak-kinds=indirect ./leaks 2>text; "
            "grep '^Indirectly lost' text && ! grep -E '^(Definitely|Possibly|Still)' text");
    prepare("tenure audit --leak-check=summary ./leaks 2>text; "
            "grep '^Memory:' text && ! grep ' by main' text");
    prepare("tenure audit --num-callers=1 ./leaks 2>text; "
            "grep ' by lose_buffers' text && ! grep ' by main' text");
    expect(0, "and 40 B in 1 more site; --top=0", "tenure audit --top=1 ./leaks");
    expect(0, "3,000 bytes in 3 blocks definitely lost from main",
           "tenure audit --alloc-fn='lose_b*' ./leaks");
}

TEST(gives_children_reports_of_their_own) {
    expect(0, "(forked child of*" TOTALS "*(child of*" TOTALS, "tenure audit ./leaks fork");
    expect(0, "== Tenure: ./leaks\n*" TOTALS "*== Tenure: sh -c './leaks; :'\n",
           "tenure audit sh -c './leaks; :'");
    expect(0, "[[]1]",
           "echo \"[$(tenure audit --trace-children=no sh -c './leaks; :' 2>&1 | grep -c SUMM)]\"");
    expect(0, "[[]2 2 2 2]",
           "mkdir each && cd each && tenure audit --log-file=log.%p --json=json --html=%p.html "
           "../leaks fork && tenure audit --log-file=all ../leaks fork && test -f json && "
           "echo \"[$(ls log.[0-9]* | wc -l) $(ls json* | wc -l) $(ls [0-9]*.html | wc -l) "
           "$(grep -c SUMMARY all)]\"");
}

TEST(keeps_a_place_for_descendants_that_outlive_the_command) {
    expect(0, "still running*" TOTALS,
           "mkdir late && mkfifo go && { TMPDIR=$PWD/late tenure audit sh -c "
           "'(read line <go; exec ./leaks) &' 2>&1; echo >go; } | cat && tenure report late/*/*/*");
    prepare(
        "mkdir 'a: b' && TMPDIR='a: b' tenure audit ./leaks 2>&1 | grep SUMMARY && rmdir 'a: b'");
}

TEST(reports_on_a_command_that_changes_user) {
    require("test $(id -u) = 0 && ./leaks setuid");
    expect(0, TOTALS, "tenure audit ./leaks setuid");
}

TEST(keeps_a_private_snapshot) {
    expect(0, "600\n*" TOTALS,
           "tenure audit --snapshot=kept ./leaks 2>first && stat -c %a kept && "
           "tenure report kept | tee second && cmp first second");
    expect(5, TOTALS, "tenure report --error-exitcode=5 kept");
}

TEST(keeps_totals_exact_when_sampling) {
    expect(0, "Stacks were sampled*" TOTALS, "tenure audit --sample=1M ./leaks");
}

TEST(gives_a_verdict_on_collect_mode) {
    prepare("$CC -g -O2 $SUBJECTS/disguise.c -o disguise");
    expect(1, "Collect mode: UNSAFE*777 bytes in 1 block hidden from hold",
           "tenure audit --check-collect --collect-every=1M --error-exitcode=1 ./disguise xor");
    expect(0, "No sign of hidden pointers in * checks*no proof",
           "tenure audit --check-collect --collect-every=1M --error-exitcode=1 ./disguise");
    expect(0, "No verdict", "tenure audit --check-collect --collect-every=1G ./disguise xor");
    /* The C++ runtime allocates before any check can be made. */
    prepare("$CXX $SUBJECTS/allocators.cc -o allocators && "
            "tenure audit --check-collect ./allocators 2>text && ! grep 'given up' text");
}

TEST(shows_progress_only_on_a_terminal) {
    require("script -qc true /dev/null");
    prepare("$CC -g -O2 $SUBJECTS/sites.c -o sites");
    expect(0, "naming sites: 4000 of 4096\r\033[[]K== Tenure",
           "script -qc 'tenure audit --num-callers=20 --top=0 ./sites' screen >/dev/null; "
           "head -c 2000 screen");
    prepare("tenure audit --num-callers=20 --top=0 ./sites 2>text && ! grep 'naming sites' text");
}

TEST(names_bad_arguments_before_running_anything) {
    expect(125, "'lost' for --show-leak-kinds", "tenure audit --show-leak-kinds=lost touch ran");
    expect(125, "expected yes or no", "tenure audit --trace-children=maybe touch ran");
    expect(125, "a number from 1 to 500", "tenure audit --num-callers=0 touch ran");
    expect(125, "cannot write absent/out", "tenure audit --json=absent/out touch ran");
    expect(125, "is a directory", "tenure audit --html=. touch ran");
    expect(125, "cannot read absent", "tenure audit --suppressions=absent touch ran");
    prepare("test ! -e ran");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reports_each_kind_largest_first),
        cmocka_unit_test(says_why_blocks_are_alive),
        cmocka_unit_test(leaves_the_command_its_streams_and_status),
        cmocka_unit_test(dies_by_the_commands_signal),
        cmocka_unit_test(passes_signals_on),
        cmocka_unit_test(reports_with_standard_error_closed),
        cmocka_unit_test(turns_leaks_into_a_status),
        cmocka_unit_test(chooses_what_to_list),
        cmocka_unit_test(gives_children_reports_of_their_own),
        cmocka_unit_test(keeps_a_place_for_descendants_that_outlive_the_command),
        cmocka_unit_test(reports_on_a_command_that_changes_user),
        cmocka_unit_test(keeps_a_private_snapshot),
        cmocka_unit_test(keeps_totals_exact_when_sampling),
        cmocka_unit_test(gives_a_verdict_on_collect_mode),
        cmocka_unit_test(shows_progress_only_on_a_terminal),
        cmocka_unit_test(names_bad_arguments_before_running_anything),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

/* Holds totals and suppressions to valgrind's own answers. */
#include <stdlib.h>

#include "shell.h"

#define VALGRIND "valgrind --leak-check=full --undef-value-errors=no "
#define ONLY_BLOCKS "sed -n '/^{/,/^}/p'"

static int set_up(void **state) {
    /* The distribution's programs, rather than a version manager's shims. */
    setenv("PATH", "/usr/bin:/bin", 1);
    return shell_enter(state) ||
           shell_run("$CC -g -O2 $SUBJECTS/leaks.c -o leaks && "
                     "$CXX -g -O1 -fno-builtin $SUBJECTS/allocators.cc -o allocators && "
                     "$CXX -std=c++17 -g -O1 $SUBJECTS/operators.cc -o operators");
}

/* Both get the same environment, since perl leaks a copy of parts of it. */
static void expect_same_totals(const char *command) {
    require("valgrind --version");
    setenv("SUBJECT", command, 1);
    prepare(
        "eval \"valgrind --undef-value-errors=no --log-file=theirs $SUBJECT\" >their-output && "
        "eval \"tenure audit -q --json=ours $SUBJECT\" >our-output && cmp their-output our-output");
    prepare(
        "grep -E 'LEAK SUMMARY|no leaks are possible' theirs && for kind in definite indirect; do "
        "theirs=$(tr -d , <theirs | sed -nE \"s/.*${kind}ly lost: (.*) blocks/\\1/p\"); "
        "ours=$(jq -r \".leaks.$kind\"' | \"\\(.bytes) bytes in \\(.blocks)\"' ours); "
        "echo \"$kind: $ours against $theirs\"; "
        "test \"$ours\" = \"${theirs:-0 bytes in 0}\" || exit; done");
}

TEST(totals_match_on_the_subjects) {
    expect_same_totals("./leaks");
    expect_same_totals("./allocators");
}

TEST(totals_match_on_sort) {
    prepare("seq 1000 >numbers");
    expect_same_totals("sort numbers");
}

TEST(totals_match_on_expr) { expect_same_totals("expr 1 + 2"); }

TEST(totals_match_on_perl) { expect_same_totals("perl -e 'print 1'"); }

TEST(totals_match_on_git) {
    prepare("git init -q && git -c user.name=A -c user.email=a@example.org commit --allow-empty -m "
            "One");
    expect_same_totals("git log");
}

TEST(totals_match_on_jq) { expect_same_totals("jq -n '[range(100)] | add'"); }

static void expect_exchange_of_suppressions(const char *program) {
    require("valgrind --version");
    setenv("SUBJECT", program, 1);
    prepare(VALGRIND "--gen-suppressions=all --show-leak-kinds=definite,indirect,possible $SUBJECT "
                     "2>&1 | " ONLY_BLOCKS " >theirs.supp && "
                     "tenure audit --gen-suppressions=all $SUBJECT 2>&1 | " ONLY_BLOCKS
                     " >ours.supp");
    expect(0,
           "SUMMARY: 0 bytes in 0 blocks definitely lost, 0 bytes in 0 blocks indirectly lost, 0 ",
           "tenure audit --suppressions=theirs.supp --snapshot=saved $SUBJECT");
    prepare(
        "rm -f single-* && csplit -z -f single- theirs.supp '/^{/' '{*}' && for one in single-*; "
        "do cat $one; tenure report saved --suppressions=$one | grep 'suppressed:' || exit; done");
    expect(0, "definitely lost: 0 bytes*indirectly lost: 0 bytes*possibly lost: 0 bytes",
           VALGRIND "--suppressions=ours.supp $SUBJECT");
}

TEST(exchanges_suppressions_for_c) { expect_exchange_of_suppressions("./leaks"); }

TEST(exchanges_suppressions_for_each_allocator) { expect_exchange_of_suppressions("./allocators"); }

TEST(exchanges_suppressions_for_each_form_of_new) {
    expect_exchange_of_suppressions("./operators");
}

TEST(names_each_form_of_new_alike) {
    require("valgrind --version");
    prepare(VALGRIND "./operators 2>&1 | grep -o 'operator new[^)]*)' | sort >theirs && "
                     "tenure audit --top=0 ./operators 2>&1 | sed -n "
                     "'/^Definitely lost/,/^[A-Z]/s/^ *at operator/operator/p' "
                     "| sort >ours");
    expect(0, "8 ours", "diff theirs ours && wc -l ours");
    expect(0, "suppressed: 102 bytes in 1 block",
           "printf '{\\narray\\nMemcheck:Leak\\nfun:_Znam\\nfun:main\\n}\\n' >array.supp && "
           "tenure audit --suppressions=array.supp ./operators");
}

TEST(exchanges_suppressions_for_stripped_code) { expect_exchange_of_suppressions("expr 1 + 2"); }

TEST(exchanges_suppressions_for_a_library_behind_a_link) {
    prepare("$CC -s -shared -fPIC -Dmain=start $SUBJECTS/sites.c -DDEPTH=0 -o library.so.1.2 && "
            "ln -s library.so.1.2 library.so.1 && echo 'int start(void); int main(void) { return "
            "start(); }' "
            ">user.c && $CC user.c ./library.so.1 -o user");
    expect_exchange_of_suppressions("./user");
}

/* Counts instructions, so a busy machine makes no difference. */
TEST(no_shape_of_frame_makes_a_trace_dear) {
    require("valgrind --version");
    prepare("$CC -O2 $SUBJECTS/shapes.c -o shapes && library=$(tenure run printenv LD_PRELOAD) && "
            "for shape in 0 1 2 3 4 5; do "
            "LD_PRELOAD=$library TENURE_OPTIONS=mode=audit:inspect=0 valgrind -q --tool=callgrind "
            "--toggle-collect=work --callgrind-out-file=calls ./shapes $shape 5000 && "
            "cost=$(sed -n 's/^totals: //p' calls) && echo $shape $cost && "
            "test $cost -gt 500000 -a $cost -lt $((5 * ${plain:=$cost})) || exit; done");
}

TEST(exchanges_suppressions_for_a_thread) {
    prepare("$CC -g -fno-builtin -w $SUBJECTS/thread.c -o thread");
    expect_exchange_of_suppressions("./thread");
    expect(0, "suppressed: 101 bytes",
           "printf '{\\nnew\\nMemcheck:Leak\\nfun:realloc\\nfun:lose\\n...\\nfun:clone\\n}' "
           ">new.supp && "
           "tenure audit --suppressions=new.supp ./thread");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_match_on_the_subjects),
        cmocka_unit_test(totals_match_on_sort),
        cmocka_unit_test(totals_match_on_expr),
        cmocka_unit_test(totals_match_on_perl),
        cmocka_unit_test(totals_match_on_git),
        cmocka_unit_test(totals_match_on_jq),
        cmocka_unit_test(exchanges_suppressions_for_c),
        cmocka_unit_test(exchanges_suppressions_for_each_allocator),
        cmocka_unit_test(exchanges_suppressions_for_each_form_of_new),
        cmocka_unit_test(names_each_form_of_new_alike),
        cmocka_unit_test(exchanges_suppressions_for_stripped_code),
        cmocka_unit_test(exchanges_suppressions_for_a_library_behind_a_link),
        cmocka_unit_test(no_shape_of_frame_makes_a_trace_dear),
        cmocka_unit_test(exchanges_suppressions_for_a_thread),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

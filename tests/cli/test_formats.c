/* JSON, folded stacks, and the page's data. page_test.py opens the page. */
#include "shell.h"

static int set_up(void **state) {
    return shell_enter(state) ||
           shell_run(
               "$CC -g -O2 $SUBJECTS/leaks.c -o leaks && $CC -g -O2 $SUBJECTS/names.c -o names && "
               "tenure audit --snapshot=saved ./leaks && tenure audit --snapshot=odd ./names "
               "'</script><!--<i>' \"$(printf 'a\\033]0;b\\nSUMMARY: \\377\\302\\233 é')\"");
}

TEST(json_has_the_totals_and_sites_that_add_up) {
    expect(0, "[[]1,3040,4,24,1,300,1]",
           "tenure report saved --json=- | tee json | jq -c '[.version, "
           "(.leaks | .definite, .indirect, .possible | .bytes, .blocks)]'");
    prepare(
        "jq -e '. as $all | [\"definite\", \"indirect\", \"possible\", \"reachable\"] | "
        "all(. as $kind | $all.leaks[$kind].bytes == ([$all.sites[][$kind].bytes] | add))' json");
    expect(0, "xmalloc false\nnew_node true\nlose_node false\nmain false\n",
           "jq -r '.sites[1].stack[] | \"\\(.function) \\(.inlined)\"' json");
}

TEST(folds_stacks_from_the_outside_in) {
    expect(0, "[[]main;lose_buffers 3000\nmain;lose_node 24\nmain;lose_node;new_node;xmalloc 40]",
           "echo \"[$(tenure report saved --folded=- --folded-weight=leaked | sort)]\"");
    expect(0, "main;keep_table 70000\n", "tenure report saved --folded=- --num-callers=1");
    expect(0, "main;<b>bold:name 99\n", "tenure report odd --folded=-");
}

TEST(a_terminal_gets_only_text) {
    expect(0, "a\\\\x1b]0;b\\\\x0aSUMMARY: \\\\xff\\\\xc2\\\\x9b é*\\\\x1b[[]2J.c:",
           "tenure report odd --gen-suppressions | tee text");
    prepare("test $(grep -c ^SUMMARY: text) = 1 && ! grep '[[:cntrl:]]' text");
    expect(0, "</script><!--<i>\n", "tenure report odd --json=- | jq -r '.process.command[1]'");
}

TEST(a_page_with_many_tiles_says_how_the_process_ended) {
    expect(0, "[[]true,\"was killed by SIGABRT\"]",
           "ulimit -c 0; tenure audit -q --html=tiles.html "
           "perl -e '@all = map { [$_] } 1 .. 200000; kill ABRT => $$'; "
           "sed -n 's,^<script id=\"data-\\(map\\|summary\\)\"[^>]*>\\(.*\\)</script>$,\\2,p' "
           "tiles.html | jq -sc '[(.[0] | length > 64), .[1].ending]'");
}

TEST(reports_a_full_disk) {
    expect(125, "cannot write /dev/full", "tenure report saved --json=/dev/full");
    expect(125, "cannot write standard output", "tenure report saved >/dev/full");
}

TEST(needs_little_memory_for_many_sites) {
    require("test -z \"$TEST_CLI_BUILD\""); /* AddressSanitizer needs the address space */
    prepare("$CC -g -DDEPTH=13 $SUBJECTS/sites.c -o many && tenure audit -q "
            "--snapshot=many.snapshot ./many 2>/dev/null");
    expect(0, "8192",
           "ulimit -v 60000 && tenure report --num-callers=20 --json=- many.snapshot | grep -c "
           "'{\"id\"'");
    expect(0, "8192",
           "ulimit -v 60000 && tenure report --num-callers=20 --html=- many.snapshot | "
           "grep -o '\",[0-9]*,\"malloc\"]' | wc -l");
    expect(125, "huge is not a Tenure snapshot",
           "truncate -s 20G huge && ulimit -v 60000 && tenure report huge");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_has_the_totals_and_sites_that_add_up),
        cmocka_unit_test(folds_stacks_from_the_outside_in),
        cmocka_unit_test(a_terminal_gets_only_text),
        cmocka_unit_test(a_page_with_many_tiles_says_how_the_process_ended),
        cmocka_unit_test(reports_a_full_disk),
        cmocka_unit_test(needs_little_memory_for_many_sites),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

#include <stdlib.h>

#include "shell.h"

/* The words are as bash splits them, with the cursor at the end of the last. */
static void expect_offer(const char *pattern, const char *words) {
    setenv("WORDS", words, 1);
    expect(
        0, pattern,
        "bash -c '. \"$0\"; eval \"COMP_WORDS=(tenure $WORDS)\"; "
        "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _tenure; echo \"<${COMPREPLY[*]}>\"' '" COMPLETION
        "'");
}

TEST(offers_subcommands_and_their_flags) {
    expect_offer("<audit compare control diff inspect report run stats --help --version>", "''");
    expect_offer("<--error-exitcode= --errors-for-leak-kinds=>", "audit --err");
    expect_offer("<--timeout=>", "inspect --ti");
    expect_offer("<--compact>", "run --comp");
    expect_offer("<--compact>", "compare --comp");
    expect_offer("<>", "diff --html");
}

TEST(offers_values) {
    expect_offer("<manual collect audit>", "run --mode =");
    expect_offer("<definite,possible>", "report --show-leak-kinds = definite,p");
    expect_offer("<empty.c>", "audit --suppressions em");
    expect_offer("<empty.c>", "diff old em");
    expect_offer("<addr2line*>", "compare --load = addr2l");
    expect_offer("<glibc,jemalloc>", "compare --columns = glibc,j");
}

TEST(offers_a_command_and_then_no_more_flags) {
    expect_offer("<addr2line*>", "audit --top = 3 -q addr2l");
    expect_offer("<addr2line*>", "compare -n 3 -- addr2l");
    expect_offer("<empty.c>", "run cat em");
    expect_offer("<>", "run cat --coll");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offers_subcommands_and_their_flags),
        cmocka_unit_test(offers_values),
        cmocka_unit_test(offers_a_command_and_then_no_more_flags),
    };
    return cmocka_run_group_tests(tests, shell_enter, shell_leave);
}

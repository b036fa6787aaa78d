#include <stdlib.h>

#include "shell.h"

#define REPORT "tenure report saved --suppressions="
#define COUNTS " --json=- | jq -c '[.suppressions[] | [.name, .matches, .bytes]]'"

static int set_up(void **state) {
    return shell_enter(state) || shell_run("$CC -g -O2 $SUBJECTS/leaks.c -o leaks && "
                                           "tenure audit --snapshot=saved ./leaks");
}

/* Each site has a size of its own, so the bytes tell which matched. */
static void expect_bytes(const char *bytes, const char *lines) {
    setenv("LINES", lines, 1);
    setenv("BYTES", bytes, 1);
    prepare("printf \"$LINES\" >rules && cat rules && bytes=$(" REPORT "rules --json=- | "
            "jq '.suppressions[0].bytes') && echo \"matched $bytes\" && test $bytes = $BYTES");
}

#define BLOCK(lines) "{\nname\nMemcheck:Leak\n" lines "\n}\n"

TEST(counts_matches_in_both_formats) {
    expect(0,
           "1         3         3,000  leak:^lose_buffers$ (*known.supp:2)\n"
           "*1         1            40  nodes (*known.supp:11)\n"
           "*1            24  lost only through those blocks\n  1 suppression matched nothing."
           "*SUMMARY: 0 bytes in 0 blocks definitely*3,064 bytes in 5 blocks suppressed",
           REPORT "$SAMPLES/known.supp --error-exitcode=1");
}

TEST(matches_as_leaksanitizer_does) {
    expect_bytes("3000", "leak:buffers");
    expect_bytes("0", "leak:^buffers");
    expect_bytes("0", "leak:lose_buffer$");
    expect_bytes("3064", "leak:^lo*e_");
    expect_bytes("0", "leak:lose_b?ffers");
    expect_bytes("0", "leak:[l]ose");
    expect_bytes("73404", "leak:subjects/leaks.c");
    expect_bytes("73404", "leak:/leaks$");
}

TEST(matches_as_valgrind_does) {
    expect_bytes("3000", BLOCK("fun:malloc\nfun:lose_buffers\nfun:main"));
    expect_bytes("0", BLOCK("fun:lose_buffers"));
    expect_bytes("0", BLOCK("fun:malloc\nfun:main"));
    expect_bytes("0", BLOCK("fun:calloc\nfun:lose_buffers"));
    expect_bytes("24", BLOCK("fun:calloc\nfun:lose_*"));
    expect_bytes("80", BLOCK("obj:*vgpreload*\nfun:xmalloc\nfun:new_node"));
    expect_bytes("40", BLOCK("match-leak-kinds: reachable\n...\nfun:new_node"));
    expect_bytes("300", BLOCK("match-leak-kinds: possible\nfun:*\nsrc:leaks.c"));
    expect_bytes("80", BLOCK("fun:malloc\nsrc:leaks.c:20"));
    expect_bytes("3000", BLOCK("...\n...\nfun:lose_buffers\n...\nfun:(below main)"));
}

TEST(reads_untidy_files_like_clean_ones) {
    static const char *const changes[] = {
        "sed 's/$/\\r/'",
        "tr '\\n' '\\r'",
        "sed G",
        "sed 's/.*/ \\t& \\t/'",
        "sed 's/^ *//; s/:/ : /'",
        "sed '1s/^/\\xef\\xbb\\xbf/'",
        "head -c -1",
        "sed 'a # a comment'",
    };
    prepare(REPORT "$SAMPLES/known.supp" COUNTS " >clean && grep 3000 clean");
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        setenv("CHANGE", changes[i], 1);
        prepare("echo \"$CHANGE\"; eval \"$CHANGE\" <$SAMPLES/known.supp >untidy && " REPORT
                "untidy" COUNTS " | cmp clean");
    }
}

TEST(names_the_line_that_is_wrong) {
#define READING(lines) "printf '" lines "' >bad; " REPORT "bad"
    expect(125, "bad:2: expected leak:PATTERN or '{', not 'race:x'", READING("\\r\\nrace:x"));
    expect(125, "bad:1: expected leak:PATTERN", READING("leak:"));
    expect(125, "bad:1: this '{' has no '}'", READING("{\nname\nMemcheck:Leak\n" BLOCK("...")));
    expect(125, "bad:3: expected Memcheck:Leak", READING("{\nMemcheck:Leak\nfun:f\n}"));
    expect(125, "bad:4: expected fun:NAME*'function:f'", READING(BLOCK("function:f")));
    expect(125, "bad:4: expected all, none", READING(BLOCK("match-leak-kinds: lost")));
    expect(125, "bad:5: *at least one frame", READING(BLOCK("")));
    expect(125, "UTF-16", "iconv -t UTF-16 $SAMPLES/known.supp >bad; " REPORT "bad");
}

TEST(accepts_what_it_generates) {
    prepare("tenure report saved --gen-suppressions --top=1 | sed -n '/^{/,/^}/p' >blocks && "
            "tenure report saved --gen-suppressions=lsan | grep ^leak: >lines");
    expect(0, "3,364 bytes in 6 blocks suppressed", REPORT "blocks --error-exitcode=1");
    expect(0, "SUMMARY: 0 bytes*, 0 bytes*, 0 bytes", REPORT "lines --error-exitcode=1");
}

TEST(loads_the_files_of_other_tools) {
    expect_bytes(
        "3000", "{\nrace\ndrd:ConflictingAccess\nfun:*\n}\n" BLOCK("fun:malloc\nfun:lose_buffers"));
    prepare("for file in /usr/lib*/valgrind/*.supp /usr/share/*/valgrind/*.supp; do "
            "test ! -e $file || " REPORT "$file >/dev/null || exit; done");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_matches_in_both_formats),
        cmocka_unit_test(matches_as_leaksanitizer_does),
        cmocka_unit_test(matches_as_valgrind_does),
        cmocka_unit_test(reads_untidy_files_like_clean_ones),
        cmocka_unit_test(names_the_line_that_is_wrong),
        cmocka_unit_test(accepts_what_it_generates),
        cmocka_unit_test(loads_the_files_of_other_tools),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

/* Real programs print on the library what they print without it. Each script in tests/programs is
 * one test; it runs in an empty directory, and must allocate well over 8 MB in some process. */
#include <glob.h>

#include "support/common.h"
#include "support/process.h"

#define FORCED "mode=collect:collect_every=8M"

static const char *const configurations[] = {"mode=manual", "mode=collect", FORCED};

static const struct outcome *run_script(const char *name, const char *library,
                                        const char *options) {
    const struct outcome *outcome = process_run(
        "cd \"$(mktemp -d -p .)\" && LC_ALL=C HOME=$PWD LD_PRELOAD=\"%s\" "
        "TENURE_OPTIONS=\"%s:log='$OLDPWD/%s.log'\" sh -e \"$TEST_SOURCE/tests/programs/%s\"",
        library, options, options, name);
    if (outcome->status != 0 || *outcome->errors)
        fail_msg("with %s %s, wait status %#x: %s", library, options, outcome->status,
                 outcome->errors);
    return outcome;
}

static void gives_the_same_results(void **state) {
    const char *expected = run_script(*state, "", "")->output;
    assert_string_not_equal(expected, "");
    for (int i = 0; i < COUNT(configurations); i++) {
        const char *output = run_script(*state, "$TEST_LIBRARY", configurations[i])->output;
        if (strcmp(output, expected) != 0)
            fail_msg("with %s it printed\n%s\nand without the library\n%s", configurations[i],
                     output, expected);
    }
    if (process_run("grep -q reason=collect_every '" FORCED ".log'")->status != 0)
        fail_msg("%s forced no collection", FORCED);
}

int main(int argc, char **argv) {
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    glob_t scripts;
    struct CMUnitTest tests[64];
    MUST(chdir(source_directory) == 0 && chdir("tests/programs") == 0);
    MUST(glob("*.sh", 0, NULL, &scripts) == 0);
    MUST(scripts.gl_pathc <= COUNT(tests));
    for (size_t i = 0; i < scripts.gl_pathc; i++)
        tests[i] =
            (struct CMUnitTest){scripts.gl_pathv[i], gives_the_same_results, process_enter_sandbox,
                                process_leave_sandbox, scripts.gl_pathv[i]};
    return _cmocka_run_group_tests("programs", tests, scripts.gl_pathc, NULL, NULL) != 0;
}

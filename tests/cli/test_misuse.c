/* The stacks of a double or invalid free. */
#include <signal.h>

#include "shell.h"

#define AUDIT(arguments) "ulimit -c 0; tenure audit " arguments
#define BY(function) "\n    by " function " (misuse.c:*)\n    by main (misuse.c:*)\n"
#define FREED "  The block was first freed\n    at free or realloc"
#define ALLOCATED "  The block was allocated\n    at malloc" BY("make")
#define DOUBLE "Misuse: double free of 0x*\n    at free" BY("second_free") FREED

enum { ABORTED = 134 };

static int set_up(void **state) {
    return shell_enter(state) || shell_run("$CC -g -w $SUBJECTS/misuse.c -o misuse");
}

TEST(a_double_free_has_three_stacks) {
    expect(ABORTED, DOUBLE BY("first_free") ALLOCATED "\nSUMMARY: double free",
           AUDIT("-q ./misuse twice"));
    expect(ABORTED, DOUBLE BY("first_free") ALLOCATED, AUDIT("./misuse twice 1000000"));
}

TEST(realloc_frees_and_can_be_misused) {
    expect(ABORTED, DOUBLE BY("move") ALLOCATED, AUDIT("./misuse moved"));
    expect(ABORTED, DOUBLE BY("move") ALLOCATED, AUDIT("./misuse moved 1000000"));
    expect(ABORTED, "invalid realloc of *already freed\n    at realloc" BY("move") FREED,
           AUDIT("./misuse realloc"));
}

TEST(an_invalid_free_says_where_it_points) {
    expect(ABORTED,
           "16 bytes from the start of a block of 100 bytes\n    at free" BY("second_free")
               ALLOCATED,
           AUDIT("./misuse inside"));
    expect(ABORTED, "not in the heap\n    at free" BY("second_free"), AUDIT("./misuse global"));
}

TEST(a_busy_call_keeps_its_own_frame) {
    expect(ABORTED, DOUBLE "\n    by first_free (*--free-stacks*" ALLOCATED,
           AUDIT("./misuse late"));
    expect(ABORTED, DOUBLE BY("first_free") ALLOCATED, AUDIT("--free-stacks ./misuse late"));
}

TEST(is_an_error_in_a_saved_snapshot) {
    expect(ABORTED, "", AUDIT("--snapshot=saved ./misuse twice"));
    expect(3, "", "tenure report --error-exitcode=3 --errors-for-leak-kinds=none saved");
    expect(0, "second_free\nfirst_free\nmake\n",
           "tenure report --json=- saved | jq -r '.misuse | .stack, .freed, .allocated | "
           ".[0].function'");
}

TEST(the_programs_own_handler_cannot_forestall_the_report) {
    expect(SIGABRT, "got SIGABRT at a bad free*" DOUBLE BY("first_free") ALLOCATED,
           AUDIT("./misuse handled"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_double_free_has_three_stacks),
        cmocka_unit_test(realloc_frees_and_can_be_misused),
        cmocka_unit_test(an_invalid_free_says_where_it_points),
        cmocka_unit_test(a_busy_call_keeps_its_own_frame),
        cmocka_unit_test(is_an_error_in_a_saved_snapshot),
        cmocka_unit_test(the_programs_own_handler_cannot_forestall_the_report),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

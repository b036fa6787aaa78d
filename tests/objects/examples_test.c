/* tenure(3), held to the header and to what its examples print. */
#include "../support/process.h"

#define PAGE_SOURCE "\"$TEST_SOURCE/man/tenure.3\""

/* Example n goes to n.c, and the line that the page says it prints to n.expected. */
static const char extract[] = "/^\\.Ed/ { file = \"\" }"
                              "file { gsub(/\\\\e/, \"\\\\\"); print > file }"
                              "/^\\.Bd -literal/ { file = ++n \".c\" }"
                              "n && sub(/^\\.Dl /, \"\") { print > (n \".expected\") }";

static void the_examples_print_what_it_says(void **state) {
    (void)state;
    assert_silent_success(process_run("awk '%s' " PAGE_SOURCE " && test -s 3.c", extract));
    assert_silent_success(process_run(
        "libraries=$(dirname \"$TEST_LIBRARY\"); for example in *.c; do for level in 0 2; do"
        "  cc -O$level -Wall -Wextra -Werror -I\"$TEST_SOURCE/src\" $example"
        "     -L\"$libraries\" -Wl,-rpath,\"$libraries\" -ltenure &&"
        "  ./a.out >printed && diff ${example%%.c}.expected printed || exit;"
        "done; done"));
}

static void it_names_all_that_the_header_declares(void **state) {
    (void)state;
    assert_silent_success(process_run(
        "grep -oE '\\b(tenure|TENURE)_\\w+|^ +uint64_t [^;[]+' \"$TEST_SOURCE/src/tenure.h\" |"
        "grep -oE '\\w+' | grep -vxE 'TENURE_H|unused' >names && grep -qx moved_bytes names &&"
        "while read -r name; do grep -qw $name " PAGE_SOURCE " || echo $name; done <names"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(the_examples_print_what_it_says),
        SANDBOXED(it_names_all_that_the_header_declares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

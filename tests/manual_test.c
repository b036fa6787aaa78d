/* Holds tenure(7) to the table of options, and to the system calls that the source makes. */
#include "base/options.h"
#include "support/common.h"
#include "support/process.h"

#define MANUAL "\"$TEST_SOURCE/man/tenure.7\""

static void lists_exactly_the_options(void **state) {
    (void)state;
    const char *listed =
        process_run("sed -n 's/^[.]It Cm \\([a-z_]*\\) Ns = .*/<\\1>/p' " MANUAL)->output;
    size_t length = 0;
    for (const struct option_spec *spec = option_specs; spec->key; spec++) {
        char line[64];
        length += (size_t)snprintf(line, sizeof line, "<%s>\n", spec->key);
        if (!strstr(listed, line)) fail_msg("the option %s is not in the manual", spec->key);
    }
    assert_int_equal(strlen(listed), length);
}

static void lists_every_system_call(void **state) {
    (void)state;
    const struct outcome *outcome = process_run(
        "sed -n '/^[.]Sh SYSTEM CALLS/,/^[.]Sh EXAMPLES/p' " MANUAL " >section && "
        "grep -rhoE --exclude=call.h 'os_call[(][a-z0-9_]+' \"$TEST_SOURCE/src\" | "
        "cut -d'(' -f2 | sort -u >calls && grep -qx mmap calls && "
        "while read -r call; do grep -qw \"$call\" section || echo \"$call\"; done <calls");
    assert_success(outcome);
    assert_string_equal(outcome->output, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {SANDBOXED(lists_exactly_the_options),
                                       SANDBOXED(lists_every_system_call)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

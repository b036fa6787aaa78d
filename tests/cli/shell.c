#include "shell.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/bytes.h"
#include "cli/support.h"

static char scratch[] = "/tmp/tenure-cli-XXXXXX";
static struct bytes output;

int shell_run(const char *command) {
    setenv("COMMAND", command, 1);
    /* NOLINTNEXTLINE(cert-env33-c): the commands are the tests' own. */
    FILE *shell = popen("exec </dev/null 2>&1; PATH=$BUILD:$PATH; eval \"$COMMAND\"", "r");
    assert_non_null(shell);
    free(output.data);
    assert_true(bytes_read(&output, fileno(shell)));
    int status = pclose(shell);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int shell_enter(void **state) {
    (void)state;
    unsetenv("LD_PRELOAD");
    unsetenv("TENURE_OPTIONS");
    setenv("LC_ALL", "C", 1);
    const char *other_build = getenv("TEST_CLI_BUILD");
    setenv("BUILD", other_build ? other_build : BUILD_DIRECTORY, 1);
    setenv("CC", COMPILER, 1);
    setenv("CXX", CXX_COMPILER, 1);
    setenv("SUBJECTS", TESTS_DIRECTORY "/subjects", 1);
    setenv("SAMPLES", TESTS_DIRECTORY "/samples", 1);
    if (!mkdtemp(scratch) || chdir(scratch)) return -1;
    return shell_run("echo 'int main(void) { return 0; }' >empty.c");
}

int shell_leave(void **state) {
    (void)state;
    setenv("SCRATCH", scratch, 1);
    return shell_run("rm -r \"$SCRATCH\"");
}

void expect(int status, const char *pattern, const char *command) {
    int actual = shell_run(command);
    char *anywhere = formatted("*%s*", pattern);
    bool matches = fnmatch(anywhere, output.data, 0) == 0;
    free(anywhere);
    if (actual != status || !matches)
        fail_msg("%s\nshould give status %d and '%s', but gave %d and:\n%s", command, status,
                 pattern, actual, output.data);
}

void prepare(const char *command) { expect(0, "", command); }

void require(const char *command) {
    if (shell_run(command) != 0) skip();
}

#include "process.h"

#include <ftw.h>
#include <regex.h>

#include "common.h"

enum { HANG_SECONDS = 120, MAX_COMMANDS = 16 };

const char source_directory[] = SOURCE_DIRECTORY;

static char sandbox[32];
static struct outcome outcomes[MAX_COMMANDS];
static int outcome_count;

int process_enter_sandbox(void **state) {
    (void)state;
    setenv("TEST_SOURCE", source_directory, 1);
    setenv("TEST_BUILD", BUILD_DIRECTORY, 1);
    setenv("TEST_LIBRARY", BUILD_DIRECTORY "/.libs/libtenure.so", 0);
    unsetenv("TENURE_OPTIONS");
    snprintf(sandbox, sizeof sandbox, "/tmp/tenure-test-XXXXXX");
    return mkdtemp(sandbox) ? chdir(sandbox) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int process_leave_sandbox(void **state) {
    (void)state;
    for (; outcome_count > 0; outcome_count--) {
        free(outcomes[outcome_count - 1].output);
        free(outcomes[outcome_count - 1].errors);
    }
    return chdir("/") || nftw(sandbox, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* Appending, because processes that share a plain offset overwrite each other's lines. */
static int open_capture(void) {
    int fd = memfd_create("capture", MFD_CLOEXEC);
    MUST(fd >= 0 && fcntl(fd, F_SETFL, O_APPEND) == 0);
    return fd;
}

static char *close_capture(int fd) {
    off_t size = lseek(fd, 0, SEEK_END);
    MUST(size >= 0);
    char *text = calloc(size + 1, 1);
    MUST(text && pread(fd, text, size, 0) == size && close(fd) == 0);
    return text;
}

static void become_shell(const char *command, int output, int errors) {
    struct rlimit cores;
    MUST(setpgid(0, 0) == 0 && getrlimit(RLIMIT_CORE, &cores) == 0);
    MUST(setrlimit(RLIMIT_CORE, &(struct rlimit){0, cores.rlim_max}) == 0);
    MUST(dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) >= 0);
    MUST(dup2(output, STDOUT_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0);
    closefrom(STDERR_FILENO + 1);
    execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    die("could not run /bin/sh (errno %d)", errno);
}

const struct outcome *process_run(const char *format, ...) {
    char *command;
    va_list arguments;
    va_start(arguments, format);
    MUST(vasprintf(&command, format, arguments) >= 0);
    va_end(arguments);

    int output = open_capture(), errors = open_capture();
    pid_t child = fork();
    MUST(child >= 0 && outcome_count < MAX_COMMANDS);
    if (child == 0) become_shell(command, output, errors);
    free(command);

    struct outcome *outcome = &outcomes[outcome_count++];
    outcome->status = reap_within(child, HANG_SECONDS);
    kill(-child, SIGKILL);
    outcome->output = close_capture(output);
    outcome->errors = close_capture(errors);
    return outcome;
}

void assert_success(const struct outcome *outcome) {
    if (WIFSIGNALED(outcome->status)) /* CMocka 2 explains an abort on standard output */
        fail_msg("killed by SIG%s: %s%s", sigabbrev_np(WTERMSIG(outcome->status)), outcome->errors,
                 outcome->output);
    if (outcome->status != 0)
        fail_msg("exit status %d: %s", WEXITSTATUS(outcome->status), outcome->errors);
}

void assert_silent_success(const struct outcome *outcome) {
    assert_success(outcome);
    assert_string_equal(outcome->output, "");
    assert_string_equal(outcome->errors, "");
}

void assert_matches(const char *text, const char *pattern) {
    regex_t compiled;
    regmatch_t match;
    assert_int_equal(regcomp(&compiled, pattern, REG_EXTENDED), 0);
    bool is_whole = regexec(&compiled, text, 1, &match, 0) == 0 && match.rm_so == 0 &&
                    text[match.rm_eo] == '\0';
    regfree(&compiled);
    if (!is_whole) fail_msg("\"%s\" does not match \"%s\"", text, pattern);
}

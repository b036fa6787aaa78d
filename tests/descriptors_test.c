/* What the library prints reaches the right file, and its descriptors keep no reader waiting. */
#include <limits.h>
#include <poll.h>
#include <pty.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>

#include "support/common.h"
#include "support/process.h"

#define STATISTICS "tenure: reserved_bytes=[^\n]+\ntenure: collections=[^\n]+\n"
#define SUMMARY "tenure: process [^\n]+\n"
#define LOG_LINE "collection=[^\n]+\n"

enum { PATIENCE_MILLISECONDS = 60000, NOBODY = 65534 };

static char program[PATH_MAX];

/* The subjects. Each is this program again, on the library. */

static void redirect(const char *path) {
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    MUST(dup2(file, STDOUT_FILENO) >= 0 && dup2(file, STDERR_FILENO) >= 0 && close(file) == 0);
}

static void close_both(void) { MUST(close(STDOUT_FILENO) == 0 && close(STDERR_FILENO) == 0); }
static void replace_both(void) { redirect("mine"); }
static void collect(void) { MUST(!is_collect_mode() || tenure_collect(OLDEST) == 0); }

/* Until the test has seen the end of the output, and closes the input. */
static void linger(void) {
    collect();
    while (read(STDIN_FILENO, &(char){0}, 1) > 0) continue;
}

static void daemon_that_forks(void) {
    int input = dup(STDIN_FILENO);
    MUST(daemon(1, 0) == 0 && dup2(input, STDIN_FILENO) == STDIN_FILENO);
    linger();
}

static void daemon_that_redirects(void) { replace_both(), linger(); }
static void daemon_that_closes(void) { close_both(), linger(); }

static void *redirect_after(void *thread) {
    join(*(pthread_t *)thread);
    daemon_that_redirects();
    exit(0);
}

static void daemon_without_main_thread(void) {
    static pthread_t main_thread;
    main_thread = pthread_self();
    start_thread(redirect_after, &main_thread);
    pthread_exit(NULL);
}

static void *exit_now(void *unused) { (void)unused, exit(0); }

static void handler_closes(void) { atexit(close_both), collect(); }
static void handler_replaces(void) { atexit(replace_both), collect(); }
static void handler_closes_on_a_thread(void) {
    handler_closes(), join(start_thread(exit_now, NULL));
}
static void handler_closes_quickly(void) { at_quick_exit(close_both), quick_exit(0); }
static void handler_collects_last(void) { atexit(collect), atexit(close_both); }
static void main_replaces(void) { replace_both(), collect(); }
static void main_replaces_everything(void) { closefrom(STDERR_FILENO + 1), main_replaces(); }

static void drop_privileges(void) { MUST(setgid(NOBODY) == 0 && setuid(NOBODY) == 0); }

#define COLLECTOR "./tenure-test", "collect"

static void drop_and_execle(void) {
    char **environment = environ;
    drop_privileges();
    environ = NULL;
    execle("/usr/bin/env", "env", "A=", "B=", "C=", "D=", COLLECTOR, (char *)NULL, environment);
    die("execle failed");
}

static void drop_and_spawn(void) {
    pid_t child;
    drop_privileges();
    MUST(posix_spawn(&child, "tenure-test", NULL, NULL,
                     (char *const *)(const char *[]){COLLECTOR, NULL}, environ) == 0);
    MUST(reap_within(child, 60) == 0);
}

#define SUBJECT(name) \
    { #name, name }

static const struct subject {
    const char *name;
    void (*run)(void);
} subjects[] = {
    SUBJECT(daemon_that_forks),
    SUBJECT(daemon_that_redirects),
    SUBJECT(daemon_that_closes),
    SUBJECT(daemon_without_main_thread),
    SUBJECT(handler_closes),
    SUBJECT(handler_replaces),
    SUBJECT(handler_closes_on_a_thread),
    SUBJECT(handler_closes_quickly),
    SUBJECT(handler_collects_last),
    SUBJECT(main_replaces),
    SUBJECT(main_replaces_everything),
    SUBJECT(collect),
    SUBJECT(drop_and_execle),
    SUBJECT(drop_and_spawn),
};

/* The tests. */

enum channel { PIPE, SOCKET, TERMINAL, CHANNELS };

static void open_channel(enum channel channel, int ends[2]) {
    struct termios raw = {0};
    cfmakeraw(&raw);
    MUST((channel == PIPE     ? pipe(ends)
          : channel == SOCKET ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends)
                              : openpty(&ends[0], &ends[1], NULL, &raw, NULL)) == 0);
}

static void read_to_the_end(int descriptor, char *text, size_t capacity) {
    for (ssize_t length = 1; length > 0; text += length, capacity -= length) {
        if (poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, PATIENCE_MILLISECONDS) != 1)
            fail_msg("the reader was kept waiting");
        if ((length = read(descriptor, text, capacity - 1)) < 0) length = 0;
        text[length] = '\0';
    }
}

/* Returns what the subject's output and errors held, which must end while its input is open. If
 * `is_shared`, the test holds them open too until the subject has ended, as a shell does. */
static const char *output_of(const char *subject, const char *options, enum channel channel,
                             bool is_shared) {
    int output[2], input[2];
    open_channel(channel, output);
    open_channel(SOCKET, input);
    pid_t child = fork();
    if (child == 0) {
        MUST(dup2(input[1], STDIN_FILENO) >= 0 && dup2(output[1], STDOUT_FILENO) >= 0);
        MUST(dup2(output[1], STDERR_FILENO) >= 0);
        closefrom(STDERR_FILENO + 1);
        const char *library = getenv("TEST_LIBRARY");
        MUST(library && setenv("LD_PRELOAD", library, 1) == 0);
        setenv("TENURE_OPTIONS", options, 1);
        execl(program, program, subject, (char *)NULL);
        die("could not run %s", program);
    }
    static char text[4 * KB];
    int status = is_shared ? reap_within(child, 60) : 0;
    MUST(close(input[1]) == 0 && close(output[1]) == 0);
    read_to_the_end(output[0], text, sizeof text);
    MUST(close(output[0]) == 0 && shutdown(input[0], SHUT_WR) == 0);
    read_to_the_end(input[0], (char[2]){0}, 2); /* which is when a forked daemon has gone too */
    MUST(close(input[0]) == 0);
    assert_int_equal(is_shared ? status : reap_within(child, 60), 0);
    struct stat mine;
    assert_true(stat("mine", &mine) != 0 || mine.st_size == 0);
    return text;
}

static void a_daemon_keeps_no_reader_waiting(void **state) {
    (void)state;
    static const char *const options[] = {"stats=1", "mode=audit", "mode=collect:log=/dev/stderr"};
    for (const struct subject *each = subjects; strstr(each->name, "daemon"); each++)
        for (int i = 0; i < COUNT(options); i++)
            for (enum channel channel = 0; channel < CHANNELS; channel++)
                output_of(each->name, options[i], channel, false);
}

static void output_outlasts_exit_handlers(void **state) {
    (void)state;
    static const char *const names[] = {"handler_closes", "handler_replaces",
                                        "handler_closes_on_a_thread"};
    for (enum channel channel = PIPE; channel <= SOCKET; channel++) {
        for (int i = 0; i < COUNT(names); i++) {
            assert_matches(output_of(names[i], "stats=1", channel, false), STATISTICS);
            assert_matches(output_of(names[i], "mode=audit", channel, false), SUMMARY);
        }
        assert_matches(output_of("handler_closes_quickly", "mode=audit", channel, false), SUMMARY);
        assert_matches(
            output_of("handler_collects_last", "mode=collect:log=/dev/stdout", channel, false),
            LOG_LINE);
    }
    assert_matches(
        process_run("LD_PRELOAD=\"$TEST_LIBRARY\" TENURE_OPTIONS=stats=1 ls -d . 2>&1 | cat")
            ->output,
        "\\.\n" STATISTICS);
}

static void output_goes_to_the_first_file_or_nowhere(void **state) {
    (void)state;
    assert_matches(output_of("main_replaces", "mode=collect:stats=1", PIPE, true), STATISTICS);
    assert_matches(output_of("main_replaces", "stats=1", TERMINAL, true), STATISTICS);
    assert_matches(output_of("main_replaces", "mode=audit", PIPE, true), SUMMARY);
    assert_string_equal(output_of("main_replaces", "stats=1", SOCKET, true), "");
    assert_string_equal(
        output_of("main_replaces_everything", "mode=collect:stats=1:log=/dev/stderr", PIPE, true),
        "");
}

/* Others can run the copies, wherever the build is, but can write nothing. */
static void prepare_for_nobody(void) {
    if (process_run("setpriv --reuid=%d --regid=%d --clear-groups true", NOBODY, NOBODY)->status)
        skip();
    assert_success(process_run("chmod 755 . && mkdir -m 700 private && cp '%s' tenure-test && "
                               "cp \"$TEST_LIBRARY\" libtenure.so && chmod 755 *tenure*",
                               program));
}

#define LOGGING "umask 022; LD_PRELOAD=$PWD/libtenure.so TENURE_OPTIONS=mode=collect:log=$PWD/%s "
#define SETPRIV "setpriv --reuid=65534 --regid=65534 --clear-groups "

static void assert_logs(const char *name, const char *command) {
    const struct outcome *outcome = process_run(
        LOGGING
        "%s && cat $(find . -name 'log*') && "
        "find . -name 'log*' '(' -perm /022 -o ! -user root ')' -print -o -name 'log*' -delete",
        name, command);
    assert_success(outcome);
    assert_string_equal(outcome->errors, "");
    assert_matches(outcome->output, LOG_LINE);
}

static void the_log_outlasts_privileges(void **state) {
    (void)state;
    prepare_for_nobody();
    assert_logs("log", SETPRIV "./tenure-test collect");
    assert_logs("log.%p", SETPRIV "./tenure-test collect");
    assert_logs("private/log", SETPRIV "sh -c 'env ./tenure-test collect; true'");
    assert_logs("log", "prlimit --nofile=1024 env " SETPRIV "./tenure-test collect");
    assert_logs("log", "./tenure-test drop_and_execle");
    assert_logs("log", "./tenure-test drop_and_spawn");
    assert_logs("log", "su -s /bin/sh -c './tenure-test collect' nobody");
    assert_logs("log.%p", "/sbin/runuser -u nobody ./tenure-test collect");
}

static void assert_log_is_open(const char *command, const char *times) {
    const struct outcome *outcome =
        process_run(LOGGING "%s ls -l /proc/self/fd | grep -c /log$", "log", command);
    assert_string_equal(outcome->errors, "");
    assert_string_equal(outcome->output, times);
}

static void no_other_program_is_handed_the_log(void **state) {
    (void)state;
    prepare_for_nobody();
    assert_log_is_open(SETPRIV "env env", "1\n");
    assert_log_is_open(SETPRIV "env -u LD_PRELOAD", "0\n");
    assert_log_is_open(SETPRIV "env TENURE_OPTIONS=mode=collect", "0\n");
    assert_log_is_open(SETPRIV "--reset-env", "0\n");
    assert_log_is_open("env -i", "0\n");
}

int main(int argc, char **argv) {
    for (int i = 0; argc > 1 && i < COUNT(subjects); i++) {
        if (strcmp(argv[1], subjects[i].name) != 0) continue;
        subjects[i].run();
        return 0;
    }
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    MUST(realpath("/proc/self/exe", program));
    const struct CMUnitTest tests[] = {
        SANDBOXED(a_daemon_keeps_no_reader_waiting),
        SANDBOXED(output_outlasts_exit_handlers),
        SANDBOXED(output_goes_to_the_first_file_or_nowhere),
        SANDBOXED(the_log_outlasts_privileges),
        SANDBOXED(no_other_program_is_handed_the_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

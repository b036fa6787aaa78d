/* There is a report however the process ends, and it ends as it would have. */
#include <sys/resource.h>
#include <sys/stat.h>

#include "report.h"

static void *volatile kept;

/* Runs the function in a child, and reads the child's snapshot. */
static void assert_ends(void (*end)(void), int status, enum snapshot_cause cause) {
    MUST(setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0);
    pid_t child = fork();
    if (child == 0) {
        kept = malloc(4321);
        end();
        die("the child lived");
    }
    int actual;
    MUST(waitpid(child, &actual, 0) == child);
    assert_int_equal(actual & ~WCOREFLAG, cause == CAUSE_SIGNAL ? status : W_EXITCODE(status, 0));
    char name[64];
    snprintf(name, sizeof name, "snapshot.%d", child);
    report_read(name);
    assert_int_equal(PROCESS->cause, cause);
    assert_int_equal(PROCESS->status, status);
    assert_true(PROCESS->flags & SNAPSHOT_FORKED);
    report_site(LEAK_REACHABLE, 4321);
}

static void call_exit(void) { exit(3); }
static void call_immediate_exit(void) { _exit(4); }
static void call_quick_exit(void) { quick_exit(5); }
static void leave_main_thread(void) { pthread_exit(NULL); }
static void terminate(void) { raise(SIGTERM); }
static void touch_unreadable(void) {
    *(volatile char *)mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
}

static void exits(void) {
    assert_ends(call_exit, 3, CAUSE_EXIT);
    assert_ends(call_immediate_exit, 4, CAUSE_IMMEDIATE_EXIT);
    assert_ends(call_quick_exit, 5, CAUSE_IMMEDIATE_EXIT);
    assert_ends(leave_main_thread, 0, CAUSE_EXIT);
}

static void raise_again(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_and_raise_again(void) {
    assert_true(signal(SIGINT, raise_again) == SIG_DFL);
    raise(SIGINT);
}

NOINLINE static void *overflow(void *depth) {
    volatile char frame[256] = {0};
    if (!depth) free(touched(10));
    return frame[0] ? NULL : (char *)overflow((char *)depth + 1) + frame[1];
}

static void overflow_in_main(void) {
    MUST(setrlimit(RLIMIT_STACK, &(struct rlimit){MB, MB}) == 0);
    overflow(NULL);
}

static void overflow_in_thread(void) { join(start_thread(overflow, NULL)); }

static void signals(void) {
    signal(SIGINT, SIG_DFL);
    assert_ends(terminate, SIGTERM, CAUSE_SIGNAL);
    assert_ends(abort, SIGABRT, CAUSE_SIGNAL);
    assert_ends(touch_unreadable, SIGSEGV, CAUSE_SIGNAL);
    assert_ends(handle_and_raise_again, SIGINT, CAUSE_SIGNAL);
    assert_ends(overflow_in_main, SIGSEGV, CAUSE_SIGNAL);
    assert_ends(overflow_in_thread, SIGSEGV, CAUSE_SIGNAL);
}

static void *churn(void *unused) {
    for (unsigned seed = 1; seed; seed |= 1) free(malloc(16 << rand_r(&seed) % 14));
    return unused;
}

static void alarm_while_allocating(void) {
    start_thread(churn, NULL);
    ualarm(2000, 0);
    churn(NULL);
}

static void a_signal_inside_the_allocator(void) {
    for (int round = 0; round < 30; round++)
        assert_ends(alarm_while_allocating, SIGALRM, CAUSE_SIGNAL);
}

static void the_stand_in_is_not_seen(void) {
    struct sigaction action;
    MUST(sigaction(SIGTERM, NULL, &action) == 0);
    assert_true(action.sa_handler == SIG_DFL && !(action.sa_flags & SA_SIGINFO));
}

static void close_and_reuse_standard_error(void) {
    touched(77);
    MUST(close(STDERR_FILENO) == 0 && creat("mine", 0600) == STDERR_FILENO && chdir("/") == 0);
    umask(0777);
}

static void check_summary(const struct outcome *outcome) {
    assert_success(outcome);
    assert_matches(outcome->errors, "tenure: process [0-9]+: definitely lost 77 bytes in 1 blocks, "
                                    "[^\n]+ tenure report /[^\n]+/tenure\\.[0-9]+\\.snapshot\n");
    assert_string_equal(process_run("cat mine; stat -c %%a tenure.*")->output, "600\n");
}

static void nobody_reads_the_summary(void) {
    int ends[2];
    MUST(signal(SIGPIPE, SIG_DFL) != SIG_ERR && pipe(ends) == 0 && close(ends[0]) == 0);
    MUST(dup2(ends[1], STDERR_FILENO) == STDERR_FILENO);
    execlp("true", "true", NULL);
    exit(1);
}

static void a_link_is_not_followed(void) { MUST(symlink("target", "snapshot") == 0); }

static void check_link(const struct outcome *outcome) {
    assert_success(outcome);
    assert_matches(outcome->errors,
                   "tenure: the snapshot's name is taken[^\n]+/snapshot.tmp[0-9]+\n");
    assert_silent_success(process_run("test -L snapshot -a ! -e target -a -s snapshot.tmp*"));
}

static void a_limit_on_file_size(void) {
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){400, 400}) == 0);
}

static void check_only_tally(const struct outcome *outcome) {
    assert_success(outcome);
    assert_matches(outcome->errors, "tenure: cannot write the snapshot [^\n]+: File too large\n");
    assert_string_equal(process_run("ls | grep snapshot")->output, "snapshot.tally\n");
}

/* It lists what is left on the disk, which has room for one page. */
#define ON_A_SMALL_DISK                                                            \
    "unshare -rm sh -c 'mkdir -p disk && mount -t tmpfs -o size=4k tmpfs disk && " \
    "\"$@\" && ls disk' sh"

static void the_disk_fills_up(void) {
    for (long size = 16; size < 64 * KB; size += size / 8) touched(size);
}

static void check_full_disk(const struct outcome *outcome) {
    assert_success(outcome);
    assert_matches(outcome->errors,
                   "tenure: cannot write the snapshot [^\n]+: No space left on device\n");
    assert_string_equal(outcome->output, "");
}

static void a_vfork_child_is_silent(void) {
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) _exit(0);
    MUST(reap(child) == 0 && access("snapshot", F_OK) != 0);
}

static const struct scenario scenarios[] = {
    SCENARIO(exits, AUDIT),
    SCENARIO(signals, AUDIT),
    SCENARIO(a_signal_inside_the_allocator, AUDIT ":verify=0"),
    SCENARIO(the_stand_in_is_not_seen, AUDIT),
    SCENARIO(close_and_reuse_standard_error, "mode=audit", .check = check_summary),
    SCENARIO(nobody_reads_the_summary, "mode=audit"),
    SCENARIO(a_link_is_not_followed, AUDIT, .check = check_link),
    SCENARIO(a_limit_on_file_size, AUDIT, .check = check_only_tally),
    SCENARIO(the_disk_fills_up, AUDIT ":snapshot=disk/snapshot", .launcher = ON_A_SMALL_DISK,
             .check = check_full_disk),
    SCENARIO(a_vfork_child_is_silent, AUDIT, .check = report_read_after),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

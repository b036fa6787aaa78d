/* What the library prints and logs when asked to, and that otherwise it cannot be noticed. */
#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "support/scenario.h"

#define N "[0-9]+"
#define HEAP_LINE \
    "tenure: reserved_bytes=" N " committed_bytes=" N " live_bytes=" N " reclaimed_bytes=" N "\n"
#define COLLECTIONS_LINE(counts) \
    "tenure: collections=" counts " skipped_collections=0 pause_us=" N "\n"
#define LOG_LINE(generation, reason)                                                          \
    "collection=" N " generation=" generation " reason=" reason " pause_us=" N " promoted=" N \
    " reclaimed=" N " live=" N "( [a-z_]+=[^ \n]+)*\n"

enum { KEPT = 200 * KB, DROPPED = 400 * KB };

static long field(const char *text, const char *key) {
    const char *at = strstr(text, key);
    MUST(at);
    return atol(at + strlen(key));
}

static const char *read_log(const struct outcome *outcome) {
    assert_silent_success(outcome);
    return process_run("cat log")->output;
}

static void keep_some_and_drop_some(void) {
    static void *volatile kept[KEPT / KB];
    for (int i = 0; i < COUNT(kept); i++) kept[i] = touched(KB);
    leak(DROPPED, KB);
    scrub();
}

static void collect_each_generation(void) {
    keep_some_and_drop_some();
    for (int generation = 0; generation <= OLDEST; generation++)
        MUST(tenure_collect(generation) == 0);
}

static void stats_in_manual_mode(void) { keep_some_and_drop_some(); }

static void check_manual_stats(const struct outcome *outcome) {
    assert_success(outcome);
    assert_matches(outcome->errors, HEAP_LINE "(" COLLECTIONS_LINE("0,0,0") ")?");
    assert_in_range(field(outcome->errors, "live_bytes="), KEPT + DROPPED, 2 * (KEPT + DROPPED));
    assert_int_equal(field(outcome->errors, "reclaimed_bytes="), 0);
}

static void stats_in_collect_mode(void) { collect_each_generation(); }

static void check_collect_stats(const struct outcome *outcome) {
    assert_success(outcome);
    assert_matches(outcome->errors, HEAP_LINE COLLECTIONS_LINE("1,1,1"));
    assert_in_range(field(outcome->errors, "live_bytes="), KEPT, 2 * KEPT);
    assert_in_range(field(outcome->errors, "reclaimed_bytes="), DROPPED * 9 / 10, 2 * DROPPED);
}

static void log_of_requests(void) { collect_each_generation(); }

static void check_requests(const struct outcome *outcome) {
    const char *log = read_log(outcome);
    assert_matches(log, LOG_LINE("0", "request") LOG_LINE("1", "request") LOG_LINE("2", "request"));
    assert_in_range(field(log, "promoted="), KEPT, 2 * KEPT);
    assert_in_range(field(log, "reclaimed="), DROPPED * 9 / 10, 2 * DROPPED);
    assert_in_range(field(log, "live="), KEPT, 2 * KEPT);
    assert_int_equal(field(log, "\ncollection="), field(log, "collection=") + 1);
}

static void log_of_budgets(void) { leak(128 * MB, BLOCK); }

static void check_budgets(const struct outcome *outcome) {
    assert_matches(read_log(outcome), "(" LOG_LINE("[012]", "budget") ")+");
}

static void collect_every_counts_freed_bytes_too(void) {
    for (long total = 0; total < 32 * MB; total += 1000) free(touched(1000));
}

static void check_collect_every(const struct outcome *outcome) {
    assert_matches(read_log(outcome), "(" LOG_LINE("[012]", "collect_every") "){24,42}");
}

static void log_stays_put_when_the_program_moves(void) {
    MUST(tenure_collect(0) == 0);
    closefrom(STDERR_FILENO + 1);
    MUST(creat("mine", 0600) >= 0 && mkdir("elsewhere", 0700) == 0 && chdir("elsewhere") == 0);
    MUST(tenure_collect(1) == 0);
}

static void check_log_stayed(const struct outcome *outcome) {
    assert_matches(read_log(outcome), LOG_LINE("0", "request") LOG_LINE("1", "request"));
    assert_silent_success(process_run("cat mine"));
}

static void log_for_each_process(void) {
    MUST(tenure_collect(0) == 0);
    pid_t child = fork();
    if (child == 0) _exit(tenure_collect(1));
    MUST(reap(child) == 0);
    printf("log.%d log.%d", getpid(), child);
}

static void check_each_process(const struct outcome *outcome) {
    assert_success(outcome);
    assert_matches(process_run("cat %s", outcome->output)->output,
                   LOG_LINE("0", "request") LOG_LINE("1", "request"));
}

static void runs_on_after_a_complaint(void) {
    MUST(tenure_collect(0) == 0 && tenure_collect(0) == 0);
}

static void manual_mode_is_invisible(void) {
    for (size_t size = 1; size <= 64 * MB; size *= 2) free(touched(size));
    leak(64 * MB, BLOCK);
    assert_int_equal(status_number("Threads:"), 1);
    for (int sig = 1; sig < NSIG; sig++) {
        /* Raw, because the C library hides its own two signals. */
        uintptr_t action[4];
        assert_int_equal(syscall(SYS_rt_sigaction, sig, NULL, action, sizeof(uint64_t)), 0);
        assert_true(action[0] == (uintptr_t)SIG_DFL || action[0] == (uintptr_t)SIG_IGN);
    }
    for (long fd = STDERR_FILENO + 1; fd < status_number("FDSize:"); fd++)
        assert_fails(fcntl((int)fd, F_GETFD), -1, EBADF);
    assert_null(dlopen("libunwind.so.8", RTLD_NOW | RTLD_NOLOAD));
}

static const struct scenario scenarios[] = {
    SCENARIO(stats_in_manual_mode, "stats=1", .check = check_manual_stats),
    SCENARIO(stats_in_collect_mode, COLLECT ":stats=1", .check = check_collect_stats),
    SCENARIO(log_of_requests, COLLECT ":log=log", .check = check_requests),
    SCENARIO(log_of_budgets, COLLECT ":log=log", .check = check_budgets),
    SCENARIO(collect_every_counts_freed_bytes_too, COLLECT ":log=log:collect_every=1M",
             .check = check_collect_every),
    SCENARIO(log_stays_put_when_the_program_moves, COLLECT ":log=log", .check = check_log_stayed),
    SCENARIO(log_for_each_process, COLLECT ":log=log.%p", .check = check_each_process),
    SCENARIO(runs_on_after_a_complaint, "colour=red:" COLLECT,
             .errors = "tenure: unknown option 'colour'\n"),
    SCENARIO(runs_on_after_a_complaint, COLLECT ":loh_threshold=2M",
             .errors = "tenure: bad value '2M' for option loh_threshold: [^\n]+\n"),
    SCENARIO(runs_on_after_a_complaint, COLLECT ":log=no/such/directory",
             .errors = "tenure: [^\n]*no/such/directory[^\n]*\n"),
    SCENARIO(manual_mode_is_invisible, ""),
    SCENARIO(manual_mode_is_invisible, MANUAL ":markers=2:verify=1"),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

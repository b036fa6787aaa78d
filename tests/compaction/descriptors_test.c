/* A pause takes the lowest free descriptor only while the program's other threads are parked. The
 * order of events in a trace shows that, however brief the moment. */
#include <sys/syscall.h>

#include "compaction.h"

#define LAUNCHER \
    "strace -f -o trace -e trace=openat,memfd_create,userfaultfd,pipe2,rt_sigreturn,chdir"
#define TRACED .launcher = LAUNCHER, .check = check_trace

enum { STOP_SIGNAL = 33, LONGER_THAN_A_STOP_WAITS = 50000 };

static atomic_bool has_begun, is_over;

/* Names the calling thread in the trace. From the second such line on, two are running. */
static void take_part(void) { MUST(chdir("taking part") == -1); }

static void check_trace(const struct outcome *outcome) {
    assert_silent_success(outcome);
    const char *verdict =
        process_run(
            "awk '/taking part/ { ours[$1] = ++threads } !($1 in ours) { next }"
            " /--- SIGRT_1/ { parked[ours[$1]] = 1 } /rt_sigreturn\\(/ { parked[ours[$1]] = 0 }"
            " threads == 2 && $2 ~ /^(openat|memfd_create|userfaultfd|pipe2)\\(/ {"
            " if (parked[3 - ours[$1]]) unseen++; else print }"
            " END { if (unseen) print \"opened in a stop\" }' trace")
            ->output;
    assert_string_equal(verdict, "opened in a stop\n");
}

static void *stand_by(void *unused) {
    take_part();
    for (has_begun = true;;) pause();
    return unused;
}

static void start_bystander(void) {
    take_part();
    start_thread(stand_by, NULL);
    while (!has_begun) usleep(100);
}

/* The first pause, of a lone thread, leaves nothing open by which to find others. */
static void takes_no_descriptor_from_the_program(void) {
    struct cache cache = merged_cache();
    start_bystander();
    cache_rewrite(cache);
    assert_int_equal(tenure_compact(), 0);
}

static void *compact_twice(void *unused) {
    take_part();
    while (!has_begun) usleep(100);
    assert_int_equal(tenure_compact(), 0);
    assert_int_equal(tenure_compact(), 0);
    for (is_over = true;;) pause();
    return unused;
}

/* A stop then wonders whether the thread has exited, or is one of the kernel's. */
static void nor_from_a_main_thread_that_is_slow_to_stop(void) {
    uint64_t stop = UINT64_C(1) << (STOP_SIGNAL - 1), pending = 0;
    take_part();
    start_thread(compact_twice, NULL);
    MUST(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &stop, NULL, sizeof stop) == 0);
    has_begun = true;
    while (!(pending & stop)) MUST(syscall(SYS_rt_sigpending, &pending, sizeof pending) == 0);
    usleep(LONGER_THAN_A_STOP_WAITS);
    MUST(syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &stop, NULL, sizeof stop) == 0);
    while (!is_over) usleep(100);
}

static void nor_to_answer_a_request(void) {
    start_bystander();
    /* NOLINTNEXTLINE(cert-env33-c) */
    assert_int_equal(system("\"$TEST_BUILD/tenure\" inspect $PPID >/dev/null"), 0);
}

/* These are asked for every few seconds, so there the promise not to stop the world comes first. */
static void statistics_stop_no_other_thread(void) {
    start_bystander();
    /* NOLINTNEXTLINE(cert-env33-c) */
    assert_int_equal(system("\"$TEST_BUILD/tenure\" stats $PPID >/dev/null"), 0);
}

static void check_one_thread_was_signalled(const struct outcome *outcome) {
    assert_silent_success(outcome);
    assert_string_equal(
        process_run("awk '/--- SIGRT_1/ { print $1 }' trace | sort -u | wc -l")->output, "1\n");
}

static void nor_to_write_a_snapshot(void) { start_bystander(); }

static const struct scenario scenarios[] = {
    SCENARIO(takes_no_descriptor_from_the_program, COMPACT, TRACED),
    SCENARIO(takes_no_descriptor_from_the_program, COMPACT_COLLECT, TRACED),
    SCENARIO(takes_no_descriptor_from_the_program, COMPACT_AUDIT, TRACED),
    SCENARIO(nor_from_a_main_thread_that_is_slow_to_stop, COLLECT, TRACED),
    SCENARIO(nor_to_answer_a_request, "inspect=1", TRACED),
    SCENARIO(statistics_stop_no_other_thread, "inspect=1", .launcher = LAUNCHER,
             .check = check_one_thread_was_signalled),
    SCENARIO(nor_to_write_a_snapshot, "mode=audit:summary=0:snapshot=snapshot", TRACED),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

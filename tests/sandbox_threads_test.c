/* Sandboxes beside threads and children that are not in them, or that came into them unseen. */
#include <sched.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "support/filters.h"
#include "support/scenario.h"
#include "support/sparse.h"

static atomic_bool is_over;

static void *collect_all_the_time(void *unused) {
    while (!is_over) tenure_collect(0);
    return unused;
}

static void a_timeout_is_waited_out_without_ppoll(void) {
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    struct timeval timeout = {.tv_usec = 50000};
    MUST(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    KILL_FOR(BY_PRCTL, SYS_ppoll);
    pthread_t thread = start_thread(collect_all_the_time, NULL);
    assert_fails(recv(ends[0], &(char){0}, 1, 0), -1, EAGAIN);
    is_over = true;
    join(thread);
}

static void a_transfer_is_not_finished_by_a_forbidden_call(void) {
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    KILL_FOR(BY_PRCTL, SYS_sendto);
    pthread_t thread = start_thread(collect_all_the_time, NULL);
    struct iovec part = {map_anonymous(64 * MB, MAP_PRIVATE), 64 * MB};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    assert_in_range(sendmsg(ends[0], &message, 0), 1, part.iov_len - 1);
    is_over = true;
    join(thread);
}

static void *try_to_merge(void *unused) {
    struct cache cache = cache_thin(cache_new(FEW_ENTRIES));
    assert_int_equal(tenure_compact(), -1);
    cache_check(cache);
    return unused;
}

static void a_new_thread_maps_no_file_either(void) {
    kill_for_argument(SYS_mmap, 4, UINT32_MAX, true);
    join(start_thread(try_to_merge, NULL));
}

static void *enter_strict_mode(void *is_confined) {
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    *(atomic_bool *)is_confined = true;
    syscall(SYS_exit, 0);
    return NULL;
}

/* The other thread takes the pause lock between two of these, and can wake nobody afterwards. */
static int collect_beside_a_strict_thread(void) {
    static atomic_bool is_confined;
    MUST(dup2(open("/dev/null", O_WRONLY), STDERR_FILENO) == STDERR_FILENO);
    start_thread(collect_all_the_time, NULL);
    start_thread(enter_strict_mode, &is_confined);
    while (!is_confined) tenure_collect(0);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, SIGTERM);
}

static void a_strict_thread_strands_no_other(void) {
    skip_if_filtered();
    for (int trial = 0; trial < 25; trial++) {
        pid_t child = fork();
        if (!child) _exit(collect_beside_a_strict_thread());
        assert_int_equal(reap_within(child, 20), 0);
    }
}

NOINLINE static void run_in_vfork_child(void (*work)(void)) {
    // NOLINTBEGIN(clang-analyzer-*): launchers do call functions there.
    pid_t child = vfork();
    if (!child) {
        work();
        _exit(0);
    }
    // NOLINTEND(clang-analyzer-*)
    assert_int_equal(reap(child), 0);
}

static void forbid_memory(void) { KILL_FOR(BY_PRCTL, SYS_mmap); }

static void a_vfork_child_confines_only_itself(void) {
    run_in_vfork_child(forbid_memory);
    free(touched(64 * MB));
}

static void confine_twice(void) {
    KILL_FOR(BY_PRCTL, SYS_reboot);
    KILL_FOR(BY_PRCTL, SYS_swapon);
}

static void a_vfork_child_bars_no_pause(void) {
    run_in_vfork_child(confine_twice);
    assert_int_equal(tenure_collect(OLDEST), 0);
}

static void close_all(void) { closefrom(STDERR_FILENO + 1); }

static int count_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 1100; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void a_vfork_child_costs_no_descriptor(void) {
    int before = count_descriptors();
    for (int round = 0; round < 4; round++) {
        run_in_vfork_child(close_all);
        setns(-1, 0); /* Tenure looks for filters here. */
    }
    assert_int_equal(count_descriptors(), before);
}

static void *hold_the_pause_lock_often(void *unused) {
    while (!is_over) setns(-1, 0);
    return unused;
}

static void a_child_of_a_bare_fork_can_confine_itself(void) {
    pthread_t thread = start_thread(hold_the_pause_lock_often, NULL);
    for (int trial = 0; trial < 50; trial++) {
        pid_t child = _Fork();
        if (!child) {
            confine_twice();
            _exit(0);
        }
        assert_int_equal(reap_within(child, 20), 0);
    }
    is_over = true;
    join(thread);
}

static const struct scenario scenarios[] = {
    SCENARIO(a_timeout_is_waited_out_without_ppoll, COLLECT),
    SCENARIO(a_transfer_is_not_finished_by_a_forbidden_call, COLLECT),
    SCENARIO(a_new_thread_maps_no_file_either, "compact=1", .check = assert_success),
    SCENARIO(a_strict_thread_strands_no_other, COLLECT),
    IN_EVERY_MODE(a_vfork_child_confines_only_itself),
    SCENARIO(a_vfork_child_bars_no_pause, COLLECT),
    SCENARIO(a_vfork_child_costs_no_descriptor, "mode=audit:summary=0:snapshot=/dev/null:log=log"),
    IN_EVERY_MODE(a_child_of_a_bare_fork_can_confine_itself),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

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

static const struct scenario scenarios[] = {
    SCENARIO(a_timeout_is_waited_out_without_ppoll, COLLECT),
    SCENARIO(a_transfer_is_not_finished_by_a_forbidden_call, COLLECT),
    SCENARIO(a_new_thread_maps_no_file_either, "compact=1", .check = assert_success),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

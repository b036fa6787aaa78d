/* Each descriptor, mapping and sharer of the address space is scanned, or is harmless, or stops
 * reclaiming for as long as it is there. */
#include <aio.h>
#include <linux/io_uring.h>
#include <linux/magic.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/vfs.h>

#include "support/scenario.h"

#define BECAUSE(reason) .errors = "tenure: reclaiming nothing: " reason "\n"
#define OWN_MOUNTS .launcher = "unshare -rm"
#define OUTER_PROC .launcher = "unshare -rpf --kill-child"

enum { BATCH = 100, STRAYS = 10, HIGH_DESCRIPTOR = 200, SYS_MSEAL = 462 };

static uintptr_t hidden[BATCH];

NOINLINE static void hide_batch(void) {
    for (int i = 0; i < BATCH; i++) hidden[i] = hide(new_block());
}

static int count_reclaimed(void) {
    int count = 0;
    for (int i = 0; i < BATCH; i++) count += is_reclaimed(reveal(hidden[i]));
    return count;
}

static void assert_reclaims(void) {
    hide_batch();
    scrub();
    assert_int_equal(tenure_collect(OLDEST), 0);
    assert_in_range(count_reclaimed(), BATCH - STRAYS, BATCH);
}

static void assert_reclaims_nothing(void) {
    hide_batch();
    scrub();
    for (int generation = 0; generation <= OLDEST; generation++)
        assert_fails(tenure_collect(generation), -1, EAGAIN);
    assert_int_equal(count_reclaimed(), 0);
}

static int moved_high(int descriptor) {
    int high = fcntl(descriptor, F_DUPFD, HIGH_DESCRIPTOR);
    MUST(high >= 0 && close(descriptor) == 0);
    return high;
}

NOINLINE static void send_block(int descriptor) {
    void *block = new_block();
    MUST(write(descriptor, &block, sizeof block) == sizeof block);
}

static void queues_count_when_their_type_is_refused(void) {
    int ends[2][2];
    MUST(pipe(ends[0]) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends[1]) == 0);
    for (int i = 0; i < 2; i++) send_block(ends[i][1]);
    assert_reclaims();
    for (int i = 0; i < 2; i++) {
        void *block;
        MUST(read(ends[i][0], &block, sizeof block) == sizeof block);
        assert_false(is_reclaimed(block));
    }
}

static void a_child_may_cover_proc(void) {
    MUST(unshare(CLONE_NEWNS | CLONE_NEWPID) == 0);
    pid_t child = fork();
    if (!child) _exit(mount("proc", "/proc", "proc", 0, NULL) != 0);
    skip_unless(reap(child) == 0);
    assert_reclaims();
}

static void everyday_descriptors_are_harmless(void) {
    const int descriptors[] = {open("/dev/null", O_RDWR),
                               open("/dev/urandom", O_RDONLY),
                               open("/", O_RDONLY),
                               open("/proc/self/ns/net", O_RDONLY),
                               posix_openpt(O_RDWR | O_NOCTTY),
                               memfd_create("file", 0),
                               epoll_create1(0),
                               eventfd(0, 0),
                               timerfd_create(CLOCK_MONOTONIC, 0),
                               signalfd(-1, &(sigset_t){{0}}, 0),
                               inotify_init(),
                               (int)syscall(SYS_pidfd_open, getpid(), 0),
                               socket(AF_NETLINK, SOCK_RAW, 0),
                               socket(AF_INET, SOCK_STREAM, 0)};
    for (int i = 0; i < COUNT(descriptors); i++) fcntl(descriptors[i], F_DUPFD, HIGH_DESCRIPTOR);
    open("/dev/fuse", O_PATH);
    assert_reclaims();
}

static bool has_tracker(void) {
    char link[32], target[64];
    for (int descriptor = 0; descriptor < 2048; descriptor++) {
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        memset(target, 0, sizeof target);
        if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, "userfaultfd"))
            return true;
    }
    return false;
}

static void assert_stops_until_closed(int descriptor) {
    assert_reclaims_nothing();
    assert_int_equal(close(descriptor), 0);
    assert_reclaims();
    assert_false(has_tracker());
}

static int open_device(void) {
    int device = open("/dev/fuse", O_RDWR);
    skip_unless(device >= 0);
    return device;
}

static void an_unknown_device_stops_reclaiming_and_tracking(void) {
    assert_stops_until_closed(open_device());
}

/* It polls just as an idle connection does. */
static void a_ring_with_a_high_number_is_found(void) {
    int ring = (int)syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
    skip_unless(ring >= 0);
    assert_stops_until_closed(moved_high(ring));
}

static void an_unknown_mapping_stops_reclaiming(void) {
    int link = socket(AF_INET, SOCK_STREAM, 0);
    void *view = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, link, 0);
    skip_unless(view != MAP_FAILED);
    assert_reclaims_nothing();
    assert_int_equal(munmap(view, PAGE), 0);
    assert_reclaims();
}

static void *map_sparse_file(const char *directory) {
    int file = open(directory, O_TMPFILE | O_RDWR, 0600);
    skip_unless(file >= 0 && ftruncate(file, 256 * MB) == 0);
    void *view = mmap(NULL, 256 * MB, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    MUST(view != MAP_FAILED);
    return view;
}

static void a_file_too_big_to_read_stops_reclaiming(void) {
    struct statfs system;
    skip_unless(statfs("/var/tmp", &system) == 0 && system.f_type != TMPFS_MAGIC);
    map_sparse_file("/var/tmp");
    assert_reclaims_nothing();
}

NOINLINE static void plant(void **slot) { *slot = new_block(); }

static void tmpfs_is_memory_wherever_it_is_mounted(void) {
    MUST(mkdir("memory", 0700) == 0 && mount("none", "memory", "tmpfs", 0, NULL) == 0);
    void **slots = map_sparse_file("memory");
    plant(&slots[MB]);
    assert_reclaims();
    check_block(slots[MB], "a file in tmpfs");
}

static void an_unreadable_page_stops_reclaiming(void) {
    void **page = map_anonymous(PAGE, MAP_PRIVATE);
    plant(page);
    MUST(mprotect(page, PAGE, PROT_NONE) == 0);
    skip_unless(syscall(SYS_MSEAL, page, PAGE, 0) == 0);
    assert_reclaims_nothing();
}

/* Has every descriptor's file in /proc show only what gVisor's do. */
static void cover_descriptor_files(void) {
    char name[64];
    skip_unless(mount("none", "/proc/thread-self/fdinfo", "tmpfs", 0, NULL) == 0);
    for (int descriptor = 0; descriptor < 64; descriptor++) {
        snprintf(name, sizeof name, "/proc/thread-self/fdinfo/%d", descriptor);
        int file = creat(name, 0600);
        MUST(dprintf(file, "flags:\t02\n") > 0 && close(file) == 0);
    }
}

static void hidden_epoll_data_stops_reclaiming(void) {
    cover_descriptor_files();
    assert_reclaims();
    MUST(epoll_create1(0) >= 0);
    assert_reclaims_nothing();
}

static void a_hidden_eventfd_count_stops_reclaiming(void) {
    cover_descriptor_files();
    MUST(eventfd(0, 0) >= 0);
    assert_reclaims_nothing();
}

static atomic_bool may_end;

static int wait_for_the_end(void *unused) {
    while (!may_end) sched_yield();
    return unused != NULL;
}

static void assert_sharer_is_found(__typeof__(clone) *start) {
    pid_t twin = fork(); /* which has the same size, and shares nothing */
    if (!twin) _exit(pause());
    assert_reclaims();
    pid_t child =
        start(wait_for_the_end, (char *)touched(64 * KB) + 64 * KB, CLONE_VM | SIGCHLD, 0);
    assert_reclaims_nothing();
    may_end = true;
    assert_int_equal(reap(child), 0);
    assert_reclaims();
    MUST(kill(twin, SIGKILL) == 0 && reap(twin) == SIGKILL);
}

extern __typeof__(clone) unwrapped_clone __asm__("__clone");

static void a_sharer_stops_reclaiming(void) { assert_sharer_is_found(clone); }
static void a_sharer_that_no_wrapper_saw_is_found(void) { assert_sharer_is_found(unwrapped_clone); }

static sem_t is_holding, is_released;

static void *hold(void *unused) {
    void *block;
    plant(&block);
    sem_post(&is_holding);
    await(&is_released);
    check_block(block, "a thread");
    return unused;
}

static void collects_under_an_outer_proc(void) {
    assert_int_equal(getpid(), 1);
    assert_reclaims();
    pthread_t holder = start_thread(hold, NULL);
    await(&is_holding);
    assert_reclaims();
    sem_post(&is_released);
    join(holder);
}

static void audits_under_an_outer_proc(void) {
    start_thread(hold, NULL);
    await(&is_holding);
}

static void an_audit_says_what_it_could_not_see(void) { open_device(); }

static int connect_to_self(int *listener) {
    struct sockaddr_in name = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    *listener = socket(AF_INET, SOCK_STREAM, 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    skip_unless(bind(*listener, (void *)&name, sizeof name) == 0);
    MUST(listen(*listener, 1) == 0);
    MUST(getsockname(*listener, (void *)&name, &(socklen_t){sizeof name}) == 0);
    MUST(connect(client, (void *)&name, sizeof name) == 0);
    return client;
}

static void its_own_unaccepted_connection_stops_reclaiming(void) {
    int listener;
    close(connect_to_self(&listener));
    assert_reclaims_nothing();
    MUST(accept(listener, NULL, NULL) >= 0);
    assert_reclaims();
}

static void bytes_on_their_way_to_itself_stop_reclaiming(void) {
    int listener, client = moved_high(connect_to_self(&listener));
    int server = accept(listener, NULL, NULL);
    MUST(close(listener) == 0);
    static char bytes[64 * KB];
    long left = 0;
    for (long sent; (sent = send(client, bytes, sizeof bytes, MSG_DONTWAIT)) > 0;) left += sent;
    assert_reclaims_nothing();
    while (left) left -= read(server, bytes, sizeof bytes);
    assert_reclaims();
}

static void a_passing_reason_goes_unsaid(void) {
    int listener;
    connect_to_self(&listener);
    leak(4 * MB, BLOCK);
    assert_true(statistics().skipped_collections > 0);
}

static uint64_t collection_count(void) {
    struct tenure_statistics now = statistics();
    return now.collections[0] + now.collections[1] + now.collections[OLDEST];
}

/* As a busy server that proxies to itself, it is clear for only a short while at a time. */
static void a_passing_reason_is_tried_again_soon(void) {
    for (int round = 0; round < 3; round++) {
        int listener, client = connect_to_self(&listener);
        uint64_t before = collection_count(), skipped = statistics().skipped_collections;
        while (statistics().skipped_collections < skipped + 3) leak(256 * KB, BLOCK);
        assert_int_equal(collection_count(), before);
        MUST(close(listener) == 0 && close(client) == 0);
        leak(MB, BLOCK);
        assert_true(collection_count() > before);
    }
}

static void a_reason_that_stays_is_tried_ever_less(void) {
    int listener;
    connect_to_self(&listener);
    leak(100 * MB, BLOCK);
    assert_in_range(statistics().skipped_collections, 1, 160);
    assert_int_equal(collection_count(), 0);
}

static void anothers_connection_is_harmless(void) {
    struct sockaddr name = {AF_UNIX, "socket"};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    MUST(bind(listener, &name, sizeof name) == 0 && listen(listener, 1) == 0);
    pid_t child = fork();
    if (!child) _exit(connect(socket(AF_UNIX, SOCK_STREAM, 0), &name, sizeof name));
    assert_int_equal(reap(child), 0);
    assert_reclaims();
}

static sigset_t block_first_real_time_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    MUST(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
    return set;
}

static void a_signal_that_libc_queued_stops_reclaiming(void) {
    sigset_t set = block_first_real_time_signal();
    static struct aiocb request;
    request.aio_fildes = open("/dev/null", O_RDONLY);
    request.aio_sigevent = (struct sigevent){.sigev_signo = SIGRTMIN, .sigev_notify = SIGEV_SIGNAL};
    MUST(aio_read(&request) == 0);
    MUST(poll(&(struct pollfd){signalfd(-1, &set, 0), POLLIN, 0}, 1, -1) == 1);
    assert_reclaims_nothing();
    assert_int_equal(sigwaitinfo(&set, NULL), SIGRTMIN);
    assert_reclaims();
}

NOINLINE static void queue_by_number(void) {
    siginfo_t info = {.si_code = SI_QUEUE};
    info.si_ptr = new_block();
    MUST(syscall(SYS_rt_sigqueueinfo, getpid(), SIGRTMIN, &info) == 0);
}

static void a_signal_queued_through_syscall_is_seen(void) {
    sigset_t set = block_first_real_time_signal();
    siginfo_t info;
    queue_by_number();
    assert_reclaims();
    assert_int_equal(sigwaitinfo(&set, &info), SIGRTMIN);
    check_block(info.si_ptr, "a signal's value");
}

#define SUMMARY "tenure: process [0-9]+: definitely lost 0 bytes[^\n]*\n"
#define SHARES "process [0-9]+ shares the address space"

static const struct scenario scenarios[] = {
    SCENARIO(everyday_descriptors_are_harmless, COLLECT),
    SCENARIO(an_unknown_device_stops_reclaiming_and_tracking, COLLECT,
             BECAUSE("/dev/fuse may hold pointers")),
    SCENARIO(a_ring_with_a_high_number_is_found, COLLECT, BECAUSE("io_uring may hold pointers")),
    SCENARIO(an_unknown_mapping_stops_reclaiming, COLLECT,
             BECAUSE("socket:[^\n]* may hold pointers")),
    SCENARIO(a_file_too_big_to_read_stops_reclaiming, COLLECT,
             BECAUSE("/var/tmp/[^\n]* too big to read in")),
    SCENARIO(queues_count_when_their_type_is_refused, COLLECT,
             .launcher = "strace -o /dev/null -e inject=statx:error=EACCES"),
    SCENARIO(a_child_may_cover_proc, COLLECT, OWN_MOUNTS),
    SCENARIO(tmpfs_is_memory_wherever_it_is_mounted, COLLECT, OWN_MOUNTS),
    SCENARIO(an_unreadable_page_stops_reclaiming, COLLECT,
             BECAUSE("the page at [^\n]* cannot be read")),
    SCENARIO(hidden_epoll_data_stops_reclaiming, COLLECT, OWN_MOUNTS,
             BECAUSE("[^\n]* does not show epoll data")),
    SCENARIO(a_hidden_eventfd_count_stops_reclaiming, COLLECT, OWN_MOUNTS,
             BECAUSE("[^\n]* an eventfd's count")),
    SCENARIO(a_sharer_stops_reclaiming, COLLECT, BECAUSE(SHARES)),
    SCENARIO(a_sharer_that_no_wrapper_saw_is_found, COLLECT, BECAUSE(SHARES)),
    SCENARIO(collects_under_an_outer_proc, COLLECT, OUTER_PROC),
    SCENARIO(audits_under_an_outer_proc, "mode=audit", OUTER_PROC, .errors = SUMMARY),
    SCENARIO(an_audit_says_what_it_could_not_see, "mode=audit",
             .errors = "tenure: Blocks in use may be counted as lost: /dev/fuse [^\n]*\n" SUMMARY),
    SCENARIO(its_own_unaccepted_connection_stops_reclaiming, COLLECT,
             BECAUSE("[^\n]* not accepted yet [^\n]*")),
    SCENARIO(bytes_on_their_way_to_itself_stop_reclaiming, COLLECT,
             BECAUSE("a socket's send queue [^\n]*")),
    SCENARIO(a_passing_reason_goes_unsaid, COLLECT ":collect_every=1M"),
    /* verify=1 turns off the rests that depend on time. */
    SCENARIO(a_passing_reason_is_tried_again_soon, COLLECT ":verify=1"),
    SCENARIO(a_reason_that_stays_is_tried_ever_less, COLLECT ":verify=1",
             BECAUSE("[^\n]* not accepted yet [^\n]*")),
    SCENARIO(anothers_connection_is_harmless, COLLECT),
    SCENARIO(a_signal_that_libc_queued_stops_reclaiming, COLLECT,
             BECAUSE("a pending signal [^\n]*")),
    SCENARIO(a_signal_queued_through_syscall_is_seen, COLLECT),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

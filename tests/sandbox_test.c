/* Programs that confine themselves. Nothing of Tenure's gets them killed, or leads out. */
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "support/asking.h"
#include "support/filters.h"
#include "support/scenario.h"
#include "support/sparse.h"

#define AUDIT "mode=audit:summary=0:snapshot=/dev/null"
#define BARRED "the program's seccomp filter may forbid the system calls for it\n"

static void use_the_heap(void) {
    void *witness = new_block();
    for (size_t size = 16; size <= 8 * MB; size *= 2) free(realloc(touched(size), size * 2));
    cache_check(cache_thin(cache_new(4L * FEW_ENTRIES)));
    leak(2 * MB, BLOCK);
    MUST(intact(witness, BLOCK));
}

static void expect_reclaiming(void) {
    leak(MB, BLOCK);
    uint64_t before = statistics().reclaimed_bytes;
    assert_int_equal(tenure_collect(OLDEST), 0);
    assert_in_range(statistics().reclaimed_bytes - before, MB / 2, 64 * MB);
}

static void only_memory_may_be_asked_for(void) {
    for (enum route route = BY_PRCTL; route < BY_INSTRUCTION; route++) {
        pid_t child = fork();
        if (!child) {
            ALLOW_ONLY(route, SYS_mmap, SYS_munmap, SYS_exit_group);
            use_the_heap();
            exit(0);
        }
        assert_int_equal(reap_within(child, 60), 0);
    }
}

static void strict_mode(void) {
    skip_if_filtered();
    void *block = new_block();
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    free(block);
    syscall(SYS_exit, tenure_collect(OLDEST) != -1);
}

static void mapping_flags_are_limited(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, MAP_FIXED_NOREPLACE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    MUST(install_program(BY_SYSCALL, steps, COUNT(steps)) == 0);
    use_the_heap();
}

static void says_what_it_gives_up(void) {
    ALLOW_ONLY(BY_PRCTL, SYS_mmap, SYS_munmap, SYS_write, SYS_fstat, SYS_rt_sigprocmask,
               SYS_clock_gettime, SYS_exit_group);
    use_the_heap();
    assert_int_equal(tenure_collect(OLDEST), -1);
    assert_int_equal(statistics().reclaimed_bytes, 0);
}

/* As sshd does. */
static void may_write_no_file(void) {
    MUST(dup2(creat("errors", 0600), STDERR_FILENO) == STDERR_FILENO);
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0}) == 0);
    says_what_it_gives_up();
}

static void a_lenient_filter_costs_only_what_it_forbids(void) {
    KILL_FOR(BY_SYSCALL, SYS_clone, SYS_clone3, SYS_userfaultfd, SYS_ioctl, SYS_mremap, SYS_prctl);
    use_the_heap();
    expect_reclaiming();
    assert_in_range(ask_self(REQUEST_SNAPSHOT), 0, 1023);
    assert_fails(tenure_set_finalizer(new_block(), free), -1, EAGAIN);
}

static void a_filter_that_the_kernel_refuses_costs_nothing(void) {
    struct sock_filter endless[] = {BPF_JUMP(BPF_JMP | BPF_JA, UINT32_MAX, 0, 0)};
    assert_fails(install_program(BY_PRCTL, endless, 1), -1, EINVAL);
    assert_fails(install_program(BY_SYSCALL, (void *)PAGE, 1), -1, EFAULT);
    assert_fails(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL), -1, EFAULT);
    expect_reclaiming();
    assert_true(is_listening());
}

static void an_inline_filter_is_found(void) {
    KILL_FOR(BY_INSTRUCTION, SYS_getpid, SYS_openat, SYS_rt_sigaction, SYS_timer_create);
    use_the_heap();
    assert_int_equal(tenure_collect(OLDEST), -1);
}

static void an_inherited_filter_is_not_its_own(void) {
    if (prctl(PR_GET_SECCOMP) > 0 && getenv("INHERITED")) {
        expect_reclaiming();
        return;
    }
    KILL_FOR(BY_PRCTL, SYS_reboot);
    setenv("INHERITED", "1", 1);
    execl("/proc/self/exe", "sandbox_test", "--body", __func__, (char *)NULL);
    die("cannot exec");
}

/* As man does for the programs that it starts. Only plain files can be opened, and only to read. */
static void an_inherited_filter_is_named_once(void) {
    if (getenv("INHERITED")) {
        use_the_heap();
        tenure_collect(OLDEST);
        return;
    }
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_timer_create, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_DIRECTORY | O_WRONLY, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    setenv("INHERITED", "1", 1);
    MUST(install_program(BY_PRCTL, steps, COUNT(steps)) == 0);
    execl("/proc/self/exe", "sandbox_test", "--body", __func__, (char *)NULL);
    die("cannot exec");
}

static void *confine_this_thread(void *done) {
    ALLOW_ONLY(BY_SYSCALL, SYS_futex);
    sem_post(done);
    await(&(sem_t){0});
    return NULL;
}

static void one_confined_thread_leaves_the_others_their_memory(void) {
    static sem_t done;
    start_thread(confine_this_thread, &done);
    await(&done);
    use_the_heap();
}

static void a_fatal_signal_still_ends_the_process(void) {
    pid_t child = fork();
    if (!child) {
        pid_t self = getpid();
        ALLOW_ONLY(BY_PRCTL, SYS_kill, SYS_exit_group);
        _exit(kill(self, SIGTERM));
    }
    assert_int_equal(reap(child), SIGTERM);
}

static int count_timers(void) {
    char text[256];
    int file = open("/proc/self/timers", O_RDONLY);
    skip_unless(file >= 0);
    return read(file, text, sizeof text) > 0;
}

static void no_timer_is_left_to_fire(void) {
    assert_int_equal(count_timers(), 0);
    use_the_heap();
    assert_int_equal(count_timers(), 1);
    KILL_FOR(BY_PRCTL, SYS_rt_sigreturn);
    assert_int_equal(count_timers(), 0);
    assert_false(is_listening());
}

/* By climbing from any descriptor, or through the links that /proc has to the program's file. */
static void expect_no_way_out(void) {
    char link[64];
    snprintf(link, sizeof link, "%d/exe", getpid());
    const char *const paths[] = {"../../../../etc", "../../../uptime", "../exe", link};
    for (int descriptor = 0; descriptor < 1100; descriptor++)
        for (int i = 0; i < COUNT(paths); i++)
            REQUIRE(faccessat(descriptor, paths[i], F_OK, 0) != 0, "%d leads to %s", descriptor,
                    paths[i]);
}

static void *idle(void *unused) {
    pause();
    return unused;
}

static void prepare_jail(bool has_thread) {
    skip_unless(geteuid() == 0 && unshare(CLONE_NEWNS) == 0 &&
                mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
    MUST(mkdir("jail", 0755) == 0 && mount("jail", "jail", NULL, MS_BIND, NULL) == 0);
    MUST(chdir("jail") == 0);
    if (has_thread) start_thread(idle, NULL);
    expect_reclaiming();
}

static void collects_in_a_chroot_with_no_way_out(void) {
    prepare_jail(true);
    MUST(chroot(".") == 0 && setuid(65534) == 0);
    expect_no_way_out();
    cache_thin(cache_new(FEW_ENTRIES));
    expect_reclaiming();
    assert_int_equal(tenure_compact(), 0);
    assert_true(statistics().merged_bytes > 0);
    expect_no_way_out();
}

static void pivot_root_leaves_no_way_out(void) {
    prepare_jail(true);
    skip_unless(syscall(SYS_pivot_root, ".", ".") == 0);
    MUST(umount2(".", MNT_DETACH) == 0);
    expect_no_way_out();
    expect_reclaiming();
}

static void an_inline_chroot_leaves_no_way_out(void) {
    prepare_jail(false);
    long result = SYS_chroot;
    __asm__ volatile("syscall" : "+a"(result) : "D"(".") : "rcx", "r11", "memory");
    assert_int_equal(result, 0);
    expect_no_way_out();
    assert_fails(tenure_collect(OLDEST), -1, EAGAIN);
}

static int change_root_and_exit(void *root) { _exit(chroot(root)); }

/* As Chromium does. Any thread-local variable would lie in the unreadable page. */
static void a_child_with_a_blank_thread_block(void) {
    skip_unless(chroot("/") == 0);
    char *stack = map_anonymous(64 * KB, MAP_PRIVATE), *pages = map_anonymous(MB, MAP_PRIVATE);
    MUST(mprotect(pages, MB - PAGE, PROT_NONE) == 0);
    assert_int_equal(reap(clone(change_root_and_exit, stack + 64 * KB,
                                CLONE_VM | CLONE_VFORK | CLONE_SETTLS | SIGCHLD, (char[]){"/"},
                                NULL, pages + MB - PAGE)),
                     0);
}

/* The receiver has room for little, so the address stays in the sender's queue. */
NOINLINE static uintptr_t send_block_to_self(void) {
    static char filler[128 * KB];
    struct sockaddr_in name = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), sender = socket(AF_INET, SOCK_STREAM, 0);
    MUST(setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &(int){1}, sizeof(int)) == 0);
    MUST(setsockopt(sender, SOL_SOCKET, SO_SNDBUF, &(int){MB}, sizeof(int)) == 0);
    MUST(bind(listener, (void *)&name, sizeof name) == 0 && listen(listener, 1) == 0);
    MUST(getsockname(listener, (void *)&name, &(socklen_t){sizeof name}) == 0);
    MUST(connect(sender, (void *)&name, sizeof name) == 0 && accept(listener, NULL, NULL) >= 0);
    void *block = new_block();
    MUST(write(sender, filler, sizeof filler) == sizeof filler);
    MUST(write(sender, &block, sizeof block) == sizeof block);
    return hide(block);
}

static void expect_the_send_queue_to_count(void) {
    volatile uintptr_t hidden = send_block_to_self();
    scrub();
    int result = tenure_collect(OLDEST);
    assert_false(is_reclaimed(reveal(hidden)));
    assert_int_equal(result, -1);
}

static void a_send_queue_may_not_be_measured(void) {
    kill_for_argument(SYS_ioctl, 1, FIONREAD, true);
    expect_the_send_queue_to_count();
}

static void a_peer_may_not_be_named(void) {
    KILL_FOR(BY_PRCTL, SYS_getpeername);
    expect_the_send_queue_to_count();
}

static void a_page_that_could_not_be_closed_again_stays_closed(void) {
    char *page = fill(map_anonymous(PAGE, MAP_PRIVATE), PAGE);
    int ends[2];
    MUST(mprotect(page, PAGE, PROT_NONE) == 0 && pipe(ends) == 0);
    kill_for_argument(SYS_mprotect, 2, PROT_NONE, false);
    int result = tenure_collect(OLDEST);
    assert_fails(write(ends[1], page, 1), -1, EFAULT);
    assert_int_equal(result, -1);
}

/* libseccomp begins with this, to learn whether the kernel has the call. */
static void a_probe_for_seccomp_costs_nothing(void) {
    prepare_jail(false);
    MUST(chroot(".") == 0);
    assert_fails(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1L, NULL), -1, EINVAL);
    expect_reclaiming();
}

static void expect_reclaiming_beside_a_child(void) {
    pid_t child = fork();
    if (!child) _exit(0);
    expect_reclaiming();
    assert_int_equal(reap(child), 0);
}

static void a_root_with_proc_costs_nothing(void) {
    prepare_jail(true);
    assert_fails(chroot("missing"), -1, ENOENT);
    expect_reclaiming_beside_a_child();
    MUST(mkdir("proc", 0755) == 0 && mount("/proc", "proc", NULL, MS_BIND | MS_REC, NULL) == 0);
    MUST(chroot(".") == 0);
    expect_reclaiming_beside_a_child();
}

static const struct scenario scenarios[] = {
    SCENARIO(only_memory_may_be_asked_for, MANUAL),
    SCENARIO(only_memory_may_be_asked_for, COLLECT ":collect_every=1M:compact=1:log=log"),
    SCENARIO(only_memory_may_be_asked_for, AUDIT ":check_collect=1"),
    SCENARIO(strict_mode, COLLECT),
    SCENARIO(mapping_flags_are_limited, MANUAL),
    SCENARIO(says_what_it_gives_up, COLLECT, .errors = "tenure: reclaiming nothing: " BARRED),
    SCENARIO(says_what_it_gives_up, AUDIT, .errors = "tenure: cannot examine the heap: " BARRED),
    SCENARIO(says_what_it_gives_up, "compact=1",
             .errors = "tenure: not compacting while idle: " BARRED),
    SCENARIO(may_write_no_file, COLLECT),
    SCENARIO(a_lenient_filter_costs_only_what_it_forbids, COLLECT ":markers=2"),
    SCENARIO(a_filter_that_the_kernel_refuses_costs_nothing, COLLECT),
    SCENARIO(an_inline_filter_is_found, COLLECT, .errors = "tenure: reclaiming nothing: " BARRED),
    SCENARIO(an_inline_filter_is_found, AUDIT),
    SCENARIO(an_inherited_filter_is_not_its_own, COLLECT),
    SCENARIO(an_inherited_filter_is_named_once, COLLECT ":compact=1:log=log",
             .errors = "tenure: reclaiming nothing: " BARRED),
    SCENARIO(an_inherited_filter_is_named_once, "mode=audit:summary=0:compact=1",
             .errors = "tenure: cannot examine the heap: " BARRED),
    SCENARIO(an_inherited_filter_is_named_once, "compact=1",
             .errors = "tenure: not compacting while idle: " BARRED),
    SCENARIO(one_confined_thread_leaves_the_others_their_memory, COLLECT ":collect_every=1M"),
    SCENARIO(a_fatal_signal_still_ends_the_process, AUDIT),
    SCENARIO(no_timer_is_left_to_fire, "compact=1:inspect=1", .check = assert_success),
    SCENARIO(collects_in_a_chroot_with_no_way_out, COLLECT ":compact=1"),
    SCENARIO(a_child_with_a_blank_thread_block, AUDIT),
    SCENARIO(pivot_root_leaves_no_way_out, COLLECT),
    SCENARIO(an_inline_chroot_leaves_no_way_out, COLLECT,
             .errors = "tenure: reclaiming nothing: [^\n]*/proc[^\n]*\n"),
    SCENARIO(a_send_queue_may_not_be_measured, COLLECT,
             .errors = "tenure: reclaiming nothing: a socket's send queue may hold pointers\n"),
    SCENARIO(a_peer_may_not_be_named, COLLECT,
             .errors = "tenure: reclaiming nothing: cannot look into a socket\n"),
    SCENARIO(a_page_that_could_not_be_closed_again_stays_closed, COLLECT,
             .errors = "tenure: reclaiming nothing: the page at [^\n]* cannot be read\n"),
    SCENARIO(a_probe_for_seccomp_costs_nothing, COLLECT),
    SCENARIO(a_root_with_proc_costs_nothing, COLLECT),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

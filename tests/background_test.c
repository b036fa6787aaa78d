/* Marking in a replica. A test stops the replica with SIGSTOP, to act while it is at work. */
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "support/asking.h"
#include "support/scenario.h"

#define BACKGROUND COLLECT ":background_from=1M:log=log"

enum { NODES = 400 * 1000, BATCH = 1000 };

static void *volatile ballast;
static uint32_t token;

static void grow_ballast(long nodes) {
    while (nodes--) {
        void **node = touched(3 * sizeof *node);
        *node = ballast;
        ballast = node;
    }
}

static pid_t replica_of(pid_t thread) {
    char name[64], text[32] = "";
    snprintf(name, sizeof name, "/proc/%d/task/%d/children", thread, thread);
    int file = open(name, O_RDONLY);
    skip_unless(file >= 0);
    MUST(read(file, text, sizeof text - 1) >= 0 && close(file) == 0);
    return atoi(text);
}

/* Returns whether the collection is over. */
static bool take_step(void) {
    send_request(gettid(), token);
    int answer = open_answer(token);
    char text[128] = "";
    if (answer < 0) return false;
    MUST(read(answer, text, sizeof text - 1) > 0 && close(answer) == 0);
    assert_string_equal(text, "done\n");
    return true;
}

static void finish(void) {
    while (!take_step()) usleep(500);
}

static bool begin(void) {
    static uint32_t count;
    if (!ballast) grow_ballast(NODES);
    scrub();
    token = request_token(REQUEST_COLLECT, ++count);
    return !take_step();
}

/* On a busy machine a replica may be done before it can be stopped. */
static pid_t begin_and_hold(void) {
    for (;; finish()) {
        assert_true(begin());
        pid_t replica = replica_of(gettid());
        siginfo_t info = {0};
        MUST(replica > 0 && kill(replica, SIGSTOP) == 0);
        MUST(waitid(P_PID, (id_t)replica, &info, WSTOPPED | WEXITED | WNOWAIT | __WCLONE) == 0);
        if (info.si_code == CLD_STOPPED) return replica;
    }
}

static void resume_and_finish(pid_t replica) {
    MUST(kill(replica, SIGCONT) == 0);
    finish();
}

/* Counts the collections that were in the background, and returns whether the last one was. */
static bool read_log(int *in_background) {
    char line[512];
    bool is_last = false;
    FILE *log = fopen("log", "r");
    while (fgets(line, sizeof line, log))
        *in_background += is_last = !strstr(line, "background_us=0 ");
    fclose(log);
    return is_last;
}

static bool last_was_in_background(void) { return read_log(&(int){0}); }

static void *volatile table[BATCH];

NOINLINE static void renew_table(int step, size_t size) {
    for (int i = 0; i < BATCH; i += step) {
        free(table[i]);
        table[i] = fill(touched(size), size);
    }
}

static void only_what_was_garbage_at_the_stop_goes(void) {
    MUST(tenure_generation != NULL);
    renew_table(1, BLOCK);
    size_t before = statistics().reclaimed_bytes;
    leak(MB, BLOCK);
    leak(2 * MB, 100 * KB);
    pid_t replica = begin_and_hold();
    renew_table(2, BLOCK);
    leak(4 * MB, BLOCK);
    resume_and_finish(replica);
    assert_true(last_was_in_background());
    assert_in_range(statistics().reclaimed_bytes - before, 5 * MB / 2, 4 * MB);
    for (int i = 0; i < BATCH; i++) {
        check_block(table[i], "the table");
        assert_int_equal(tenure_generation(table[i]), i % 2 ? OLDEST : 0);
    }
}

NOINLINE static void plant(void *volatile *slot) { *slot = new_block(); }

NOINLINE static void move(void *volatile *from, void *volatile *to) {
    *to = *from;
    *from = NULL;
}

static void assert_pointer_is_captured(void *volatile *slot) {
    plant(slot);
    begin(); /* The first replica only learns which ranges it does not get. */
    finish();
    pid_t replica = begin_and_hold();
    move(slot, table);
    resume_and_finish(replica);
    assert_true(last_was_in_background());
    check_block(table[0], "a place that a child does not get a copy of");
}

static void *advised(void *start, int advice) {
    MUST(madvise(start, 2 * PAGE, advice) == 0);
    return (char *)start + PAGE;
}

static void a_pointer_leaves_shared_memory(void) {
    assert_pointer_is_captured(map_anonymous(PAGE, MAP_SHARED));
}

static void a_pointer_leaves_a_shared_file(void) {
    assert_pointer_is_captured(map_new_file(PAGE, MAP_SHARED));
}

static void a_pointer_leaves_a_mapping_that_children_lack(void) {
    assert_pointer_is_captured(advised(map_anonymous(2 * PAGE, MAP_PRIVATE), MADV_DONTFORK));
}

static void such_mappings_keep_coming(void) {
    for (int i = 0; i < 4; i++) {
        plant(advised(map_anonymous(2 * PAGE, MAP_PRIVATE), MADV_DONTFORK));
        begin();
        finish();
    }
    void *volatile *slot = advised(map_anonymous(2 * PAGE, MAP_PRIVATE), MADV_DONTFORK);
    plant(slot);
    size_t before = statistics().pause_nanoseconds;
    assert_true(begin());
    size_t after_first = statistics().pause_nanoseconds;
    move(slot, table);
    finish();
    assert_true(after_first > before &&
                statistics().pause_nanoseconds == after_first); /* one try */
    check_block(table[0], "a new mapping that children lack");
}

static void a_pointer_leaves_a_block_that_is_wiped_for_children(void) {
    table[1] = aligned_alloc(PAGE, 2 * PAGE);
    assert_pointer_is_captured(advised(table[1], MADV_WIPEONFORK));
}

static void a_pointer_leaves_a_file_that_is_then_truncated(void) {
    int file = open("file", O_RDWR | O_CREAT, 0600);
    MUST(ftruncate(file, PAGE) == 0);
    void *volatile *slot = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    plant(slot);
    pid_t replica = begin_and_hold();
    move(slot, table);
    MUST(ftruncate(file, 0) == 0);
    resume_and_finish(replica);
    check_block(table[0], "a private mapping of a file");
}

static void *collect_and_check(void *unused) {
    plant(table);
    assert_int_equal(tenure_collect(OLDEST), 0);
    check_block(table[0], "the table");
    return unused;
}

static void the_collecting_thread_has_a_shared_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    grow_ballast(NODES);
    MUST(pthread_attr_init(&attributes) == 0 &&
         pthread_attr_setstack(&attributes, map_anonymous(MB, MAP_SHARED), MB) == 0);
    MUST(pthread_create(&thread, &attributes, collect_and_check, NULL) == 0);
    join(thread);
    assert_false(last_was_in_background());
}

NOINLINE static void plant_across_pages(char *boundary) {
    void *block = new_block();
    memcpy(boundary - 3, &block, sizeof block);
}

static void a_pointer_lies_across_two_shared_pages(void) {
    char *boundary = (char *)map_anonymous(2 * PAGE, MAP_SHARED) + PAGE;
    plant_across_pages(boundary);
    resume_and_finish(begin_and_hold());
    void *block;
    memcpy(&block, boundary - 3, sizeof block);
    check_block(block, "shared memory");
}

static void a_pointer_leaves_a_pipe(void) {
    int ends[2];
    plant(table);
    MUST(pipe(ends) == 0 && write(ends[1], (void *)table, sizeof *table) == sizeof *table);
    table[0] = NULL;
    pid_t replica = begin_and_hold();
    MUST(read(ends[0], (void *)table, sizeof *table) == sizeof *table);
    resume_and_finish(replica);
    check_block(table[0], "a pipe");
}

static void fail_on_signal(int signal) { die("signal %d came", signal); }

static void the_program_cannot_tell(void) {
    int ends[2];
    MUST(pipe2(ends, O_NONBLOCK) == 0);
    pid_t replica = begin_and_hold();
    assert_fails(waitpid(-1, NULL, WNOHANG | WUNTRACED), -1, ECHILD);
    MUST(close(ends[1]) == 0);
    assert_int_equal(read(ends[0], &(char){0}, 1), 0);
    assert_int_not_equal(getpgid(replica), getpgid(0));
    const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1};
    for (int i = 0; i < COUNT(signals); i++) MUST(kill(replica, signals[i]) == 0);
    resume_and_finish(replica);
    assert_true(last_was_in_background());
    assert_int_equal(replica_of(gettid()), 0);
    signal(SIGCHLD, fail_on_signal); /* Only now, since a stop sends it whatever the child. */
    assert_true(begin());
    finish();
}

static void a_killed_replica_costs_nothing_but_time(void) {
    renew_table(1, BLOCK);
    pid_t replica = begin_and_hold();
    size_t before = statistics().reclaimed_bytes;
    leak(2 * MB, BLOCK);
    scrub();
    MUST(kill(replica, SIGKILL) == 0);
    finish();
    assert_in_range(statistics().reclaimed_bytes - before, MB, 3 * MB);
    for (int i = 0; i < BATCH; i++) check_block(table[i], "the table");
}

static void *hold_from_thread(void *replica) {
    *(pid_t *)replica = begin_and_hold();
    return NULL;
}

static void it_outlives_the_thread_that_started_it(void) {
    pid_t replica;
    join(start_thread(hold_from_thread, &replica));
    resume_and_finish(replica);
    assert_true(last_was_in_background());
}

static void a_forked_child_collects_for_itself(void) {
    renew_table(1, BLOCK);
    pid_t replica = begin_and_hold(), child = fork();
    if (child) assert_int_equal(reap_within(child, 60), 0);
    if (child) resume_and_finish(replica);
    assert_int_equal(tenure_collect(OLDEST), 0);
    for (int i = 0; i < BATCH; i++) check_block(table[i], "the table");
    if (!child) _exit(0);
}

static bool exists(pid_t process) { return kill(process, 0) == 0; }

/* Returns the replica that a child had when it made the call. */
static pid_t replica_left_by(void (*call)(void)) {
    pid_t *replica = map_anonymous(PAGE, MAP_SHARED), child;
    MUST(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    if (!(child = fork())) {
        *replica = begin_and_hold();
        call();
    }
    reap_within(child, 60);
    assert_true(*replica > 0);
    return *replica;
}

static void leave_by_exit(void) { exit(0); }
static void leave_at_once(void) { _exit(0); }
static void leave_by_exec(void) { execlp("true", "true", (char *)NULL); }
static void be_killed(void) { raise(SIGKILL); }

static void it_ends_before_the_program(void) {
    assert_false(exists(replica_left_by(leave_by_exit)));
    assert_false(exists(replica_left_by(leave_at_once)));
    assert_false(exists(replica_left_by(leave_by_exec)));
}

static void it_is_told_when_the_program_is_killed(void) {
    pid_t replica = replica_left_by(be_killed);
    char name[64], line[256];
    unsigned long pending = 0;
    snprintf(name, sizeof name, "/proc/%d/status", replica);
    FILE *status = fopen(name, "r");
    while (status && fgets(line, sizeof line, status))
        if (!strncmp(line, "ShdPnd:", strlen("ShdPnd:")))
            pending = strtoul(line + strlen("ShdPnd:"), NULL, 16);
    if (status) fclose(status);
    assert_true(pending >> (SIGHUP - 1) & 1);
    MUST(kill(replica, SIGCONT) == 0);
    assert_int_equal(reap_within(replica, 60), 0);
}

static void it_keeps_no_privilege(void) {
    pid_t replica = begin_and_hold();
    MUST(setuid(getuid()) == 0);
    assert_false(exists(replica));
    finish();
}

static void it_marks_in_the_pause(void) {
    grow_ballast(NODES);
    assert_int_equal(tenure_collect(OLDEST), 0);
    assert_false(begin());
    assert_false(last_was_in_background());
}

static void a_copy_would_not_fit(void) {
    table[0] = fill(touched(40 * MB), 40 * MB);
    it_marks_in_the_pause();
    char text[4096] = "";
    MUST(read(ask_self(REQUEST_STATISTICS), text, sizeof text - 1) > 0);
    assert_non_null(
        strstr(text, "long_pauses=a second copy of the process might not fit in memory\n"));
}

static void a_fork_would_wait_for_the_program(void) {
    int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    struct uffdio_register range = {
        {(uintptr_t)map_anonymous(PAGE, MAP_PRIVATE), PAGE}, UFFDIO_REGISTER_MODE_MISSING, 0};
    skip_unless(
        faults >= 0 &&
        ioctl(faults, UFFDIO_API, &(struct uffdio_api){UFFD_API, UFFD_FEATURE_EVENT_FORK, 0}) == 0);
    MUST(ioctl(faults, UFFDIO_REGISTER, &range) == 0);
    it_marks_in_the_pause();
}

static void a_child_would_be_the_init_of_a_namespace(void) {
    skip_unless(unshare(CLONE_NEWPID) == 0);
    it_marks_in_the_pause();
    pid_t child = fork();
    if (!child) _exit(getpid() != 1);
    assert_int_equal(reap(child), 0);
}

static void a_weak_handle_could_revive_a_block(void) {
    plant(table);
    assert_non_null(tenure_handle_new(table[0], TENURE_WEAK));
    it_marks_in_the_pause();
}

static uintptr_t hidden;

NOINLINE static void hide_one(void) {
    hidden = hide(table[BATCH / 2]);
    table[BATCH / 2] = NULL;
}

static void a_hidden_block_that_is_freed_meanwhile_stops_reclaiming(void) {
    renew_table(1, BLOCK);
    grow_ballast(10L * NODES);
    begin();
    finish();
    hide_one();
    assert_true(begin());
    free(reveal(hidden));
    table[BATCH / 2] = new_block();
    finish();
    for (int i = 0; i < BATCH; i++) check_block(table[i], "the table");
    leak(MB, BLOCK);
    assert_fails(tenure_collect(OLDEST), -1, EAGAIN);
}

NOINLINE static void hide_large(void) { hidden = hide(touched(200 * KB)); }

/* An automatic collection of the oldest generation, with young ones going on beside it. */
static void a_block_in_the_place_of_a_hidden_one_stays(void) {
    leak(40 * MB, BLOCK);
    grow_ballast(2L * NODES);
    assert_int_equal(tenure_collect(OLDEST), 0);
    hide_large();
    scrub();
    while (!replica_of(gettid())) leak(300 * KB, 300 * KB);
    size_t before = statistics().collections[OLDEST];
    free(reveal(hidden));
    for (int i = 0; i < 20; i++) table[i] = fill(touched(200 * KB), 200 * KB);
    while (statistics().collections[OLDEST] == before) leak(300 * KB, 300 * KB);
    for (int i = 0; i < 20; i++) assert_int_equal(tenure_generation(table[i]), OLDEST);
}

/* Young blocks hang on old ones all the while, whichever kind of collection is under way. */
static void *hang_and_check(void *seed) {
    enum { HOLDERS = 200 * 1000, ROUNDS = 600 * 1000 };
    void ***holders = touched(HOLDERS * sizeof *holders);
    for (int i = 0; i < HOLDERS; i++) *(holders[i] = touched(BLOCK)) = NULL;
    unsigned random = (unsigned)(uintptr_t)seed;
    for (int round = 0; round < ROUNDS; round++) {
        void **holder = holders[rand_r(&random) % HOLDERS];
        if (*holder) check_block(*holder, "an old block");
        if (round % 8 == 0) free(*holder);
        *holder = new_block();
        leak(BLOCK, BLOCK);
    }
    for (int i = 0; i < HOLDERS; i++)
        if (*holders[i]) check_block(*holders[i], "an old block");
    return NULL;
}

static void a_busy_leaking_program_loses_nothing(void) {
    MUST(socket(AF_UNIX, SOCK_DGRAM, 0) >= 0); /* as a service has */
    pthread_t other = start_thread(hang_and_check, (void *)1);
    hang_and_check((void *)2);
    join(other);
    assert_true(statistics().reclaimed_bytes > 100 * MB);
    int in_background = 0;
    read_log(&in_background);
    assert_true(in_background > 0);
}

static const struct scenario scenarios[] = {
    SCENARIO(only_what_was_garbage_at_the_stop_goes, BACKGROUND),
    SCENARIO(a_pointer_leaves_shared_memory, BACKGROUND),
    SCENARIO(a_pointer_leaves_a_shared_file, BACKGROUND),
    SCENARIO(a_pointer_leaves_a_mapping_that_children_lack, BACKGROUND),
    SCENARIO(a_pointer_leaves_a_block_that_is_wiped_for_children, BACKGROUND),
    SCENARIO(a_pointer_lies_across_two_shared_pages, BACKGROUND),
    SCENARIO(a_pointer_leaves_a_pipe, BACKGROUND),
    SCENARIO(such_mappings_keep_coming, BACKGROUND),
    SCENARIO(a_pointer_leaves_a_file_that_is_then_truncated, BACKGROUND),
    SCENARIO(the_collecting_thread_has_a_shared_stack, BACKGROUND),
    SCENARIO(a_block_in_the_place_of_a_hidden_one_stays, BACKGROUND),
    SCENARIO(the_program_cannot_tell, BACKGROUND),
    SCENARIO(a_killed_replica_costs_nothing_but_time, BACKGROUND),
    SCENARIO(it_outlives_the_thread_that_started_it, BACKGROUND),
    SCENARIO(a_forked_child_collects_for_itself, BACKGROUND),
    SCENARIO(it_ends_before_the_program, BACKGROUND),
    SCENARIO(it_is_told_when_the_program_is_killed, BACKGROUND),
    SCENARIO(it_keeps_no_privilege, BACKGROUND),
    SCENARIO(it_marks_in_the_pause, BACKGROUND ":background_from=0"),
    SCENARIO(a_copy_would_not_fit, BACKGROUND ":memory_limit=100M"),
    SCENARIO(a_fork_would_wait_for_the_program, BACKGROUND),
    SCENARIO(a_child_would_be_the_init_of_a_namespace, BACKGROUND),
    SCENARIO(a_weak_handle_could_revive_a_block, BACKGROUND),
    SCENARIO(a_hidden_block_that_is_freed_meanwhile_stops_reclaiming, BACKGROUND,
             .errors = "tenure: the program freed a block that the collector had found "
                       "unreachable, so it hides pointers; reclaiming stops\n"),
    SCENARIO(a_busy_leaking_program_loses_nothing, BACKGROUND),
    SCENARIO(a_busy_leaking_program_loses_nothing, BACKGROUND ":write_tracking=0"),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

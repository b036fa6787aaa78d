/* Requests land on a thread of the program's, wherever that happens to be. */
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/auxv.h>
#include <threads.h>
#include <ucontext.h>

#include "support/asking.h"
#include "support/scenario.h"
#include "support/sparse.h"

#define AUDIT "mode=audit:summary=0:snapshot=/dev/null"

static atomic_int subject;
static atomic_bool is_over;

static void expect_answer(pid_t thread, enum request_kind kind) {
    static uint32_t count;
    uint32_t token = request_token(kind, ++count);
    send_request(thread, token); /* Only once: none may be lost. */
    int answer;
    while ((answer = open_answer(token)) < 0) usleep(200);
    char text[128] = "";
    MUST(read(answer, text, sizeof text - 1) > 0 && close(answer) == 0);
    REQUIRE(strncmp(text, "error", strlen("error")), "request %d: %s", kind, text);
}

static void ask_everything(int rounds) {
    while (!subject) usleep(100);
    for (int round = 0; round < rounds; round++)
        for (enum request_kind kind = REQUEST_SNAPSHOT; kind <= REQUEST_COMPACT; kind++)
            if (kind != REQUEST_COLLECT || is_collect_mode()) expect_answer(subject, kind);
    is_over = true;
}

static void an_idle_process_has_one_thread(void) {
    struct cache cache = cache_thin(cache_new(4L * FEW_ENTRIES));
    subject = gettid();
    ask_everything(1);
    cache_check(cache);
    for (int round = 0; round < 20; round++) {
        if (is_collect_mode()) MUST(tenure_collect(OLDEST) == 0);
        assert_int_equal(status_number("Threads:"), 1);
    }
    pid_t child = fork();
    if (!child) _exit(status_number("Threads:") != 1);
    assert_int_equal(reap(child), 0);
}

/* A second handler would start at the top of the signal stack, where the first one's frames are. */
static void a_request_waits_for_the_one_before(void) {
    uint64_t signals = (uint64_t)1 << (REQUEST_SIGNAL - 1);
    uint32_t token = request_token(REQUEST_SNAPSHOT, 1);
    MUST(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &signals, NULL, sizeof signals) == 0);
    for (int i = 0; i < 2; i++) send_request(gettid(), token);
    MUST(syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, NULL, sizeof signals) == 0);
    while (open_answer(token) < 0) usleep(1000), send_request(gettid(), token);
}

static void *churn(void *unused) {
    struct cache cache = cache_new(1000);
    if (!subject) subject = gettid();
    while (!is_over) {
        FOR_EACH_SLOT(entry, cache) {
            entry_evict(entry);
            entry_fill(entry);
        }
        free(touched(200 * KB));
    }
    return unused;
}

static void inside_the_allocator(void) {
    pthread_t thread = start_thread(churn, NULL);
    ask_everything(8);
    join(thread);
}

static void *collect_all_the_time(void *unused) {
    while (!is_over) tenure_collect(0);
    return unused;
}

static void *sleep_until_over(void *unused) {
    subject = gettid();
    while (!is_over) MUST(poll(NULL, 0, 20) == 0 && usleep(20000) == 0);
    return unused;
}

static void a_wait_goes_on(void) {
    pthread_t thread = start_thread(sleep_until_over, NULL);
    ask_everything(8);
    join(thread);
}

static void while_another_thread_has_the_pause(void) {
    pthread_t thread = start_thread(collect_all_the_time, NULL);
    a_wait_goes_on();
    join(thread);
}

static void spin(void) {
    subject = gettid();
    while (!is_over) continue;
}

static void *run_on_a_tiny_stack(void *unused) {
    enum { BELOW = 64 * KB, SPARE = 1024 };
    static ucontext_t outer, inner;
    size_t size = getauxval(AT_MINSIGSTKSZ) + SPARE;
    char *memory = memset(map_anonymous(BELOW + size, MAP_PRIVATE), 1, BELOW + size);
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = memory + BELOW, .ss_size = size};
    inner.uc_link = &outer;
    makecontext(&inner, spin, 0);
    MUST(swapcontext(&outer, &inner) == 0 && is_all(memory, 1, BELOW));
    return unused;
}

static void on_a_tiny_stack(void) {
    pthread_t thread = start_thread(run_on_a_tiny_stack, NULL);
    ask_everything(1);
    join(thread);
}

/* It does not sleep, since setgid cuts other threads' sleeps short with any allocator. */
static int wait_until_over(void *unused) {
    spin();
    return unused != NULL;
}

/* thrd_create reaches pthread_create inside the C library, which then installs its handler. */
static void the_c_library_keeps_its_use_of_the_signal(void) {
    thrd_t thread;
    MUST(thrd_create(&thread, wait_until_over, NULL) == thrd_success);
    MUST(setgid(getgid()) == 0);
    ask_everything(1);
    MUST(thrd_join(thread, NULL) == thrd_success);
}

static void *merge_after_main(void *main_thread) {
    struct cache cache = cache_thin(cache_new(6L * FEW_ENTRIES));
    is_over = true;
    join((pthread_t)main_thread);
    while (!statistics().merged_bytes) usleep(20000);
    cache_check(cache);
    return NULL;
}

static void idle_compaction_outlasts_the_main_thread(void) {
    start_thread(merge_after_main, (void *)pthread_self());
    while (!is_over) usleep(100);
    pthread_exit(NULL);
}

static bool says_that_it_reclaims(void) {
    char text[PAGE] = "";
    int answer = ask_self(REQUEST_STATISTICS);
    MUST(read(answer, text, sizeof text - 1) > 0 && close(answer) == 0);
    return !strstr(text, "not_reclaiming=");
}

static void rehearsing_is_not_reclaiming(void) {
    assert_int_equal(says_that_it_reclaims(),
                     strstr(getenv("TENURE_OPTIONS") ?: "", "every") != NULL);
    while (!statistics().reclaimed_bytes) leak(MB, BLOCK);
    assert_true(says_that_it_reclaims());
}

static bool answer_holds(enum request_kind kind, const char *words) {
    static char text[256 * KB];
    int answer = ask_self(kind);
    ssize_t length = read(answer, text, sizeof text);
    MUST(length > 0 && close(answer) == 0);
    return memmem(text, (size_t)length, words, strlen(words));
}

/* The kernel's thread for this ring takes no signal, and runs none of the program's code. */
static void beside_a_kernel_worker(void) {
    struct io_uring_params parameters = {.flags = IORING_SETUP_SQPOLL};
    skip_unless(syscall(SYS_io_uring_setup, 4, &parameters) >= 0);
    struct cache cache = cache_thin(cache_new(4L * FEW_ENTRIES));
    start_thread(sleep_until_over, NULL);
    for (int round = 0; round < 2; round++) {
        assert_true(answer_holds(REQUEST_SNAPSHOT, "counted as lost: io_uring may hold pointers"));
        assert_true(answer_holds(REQUEST_COMPACT, "error: pages cannot be merged while io_uring"));
    }
    assert_int_equal(statistics().merged_bytes + statistics().reclaimed_bytes, 0);
    cache_check(cache);
}

#define IN_THREE_MODES(function)                                                                  \
    SCENARIO(function, "inspect=1:compact=1"), SCENARIO(function, COLLECT ":markers=2:verify=1"), \
        SCENARIO(function, AUDIT ":compact=1")

static const struct scenario scenarios[] = {
    SCENARIO(a_request_waits_for_the_one_before, AUDIT),
    IN_THREE_MODES(an_idle_process_has_one_thread),
    IN_THREE_MODES(inside_the_allocator),
    IN_THREE_MODES(on_a_tiny_stack),
    SCENARIO(beside_a_kernel_worker, AUDIT ":compact=1"),
    SCENARIO(beside_a_kernel_worker, COLLECT ":compact=1",
             .errors = "tenure: reclaiming nothing: io_uring may hold pointers\n"),
    SCENARIO(a_wait_goes_on, "inspect=1:compact=1"),
    SCENARIO(while_another_thread_has_the_pause, COLLECT),
    SCENARIO(the_c_library_keeps_its_use_of_the_signal, COLLECT),
    SCENARIO(idle_compaction_outlasts_the_main_thread, "compact=1"),
    SCENARIO(rehearsing_is_not_reclaiming, COLLECT),
    SCENARIO(rehearsing_is_not_reclaiming, COLLECT ":collect_every=1M"),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

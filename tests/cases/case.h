/* Shared by all cases. A case exits 0, in silence, on right behaviour; otherwise it prints one line
 * and exits 1, which includes crashing or hanging. */
#ifndef TESTS_CASES_CASE_H
#define TESTS_CASES_CASE_H

#include "../support/sparse.h"

#define GARBAGE (300 * MB) /* leaked by each roots case */
#define HANG_SECONDS slowed(10)

/* A limit on resident memory, which only manual mode promises. */
#define REQUIRE_MEMORY(condition, ...) \
    REQUIRE((condition) || getenv("CASE_NO_MEMORY_LIMITS"), __VA_ARGS__)

static void on_fatal_signal(int sig) {
    REQUIRE(sig != SIGALRM, "hung for %d s", HANG_SECONDS);
    die("crashed with SIG%s", sigabbrev_np(sig));
}

/* Signals that already have a handler are left to their owner. */
__attribute__((constructor)) static void report_crashes_and_hangs(void) {
    const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGALRM};
    struct sigaction old;
    for (int i = 0; i < COUNT(fatal); i++)
        if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            signal(fatal[i], on_fatal_signal);
    alarm(HANG_SECONDS);
}

/* Returns only in a process that had the limit before its first instruction. */
static inline void restart_with_address_limit(char **argv, rlim_t bytes) {
    if (argv[1]) return;
    MUST(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) == 0);
    execl("/proc/self/exe", argv[0], "limited", (char *)NULL);
    die("could not restart under the limit (errno %d)", errno);
}

static inline sigset_t block_signal(int sig) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, sig);
    MUST(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
    return set;
}

static inline bool is_asleep(int thread_id) {
    char path[64], text[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread_id);
    int fd = open(path, O_RDONLY);
    MUST(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    return strstr(text, ") S ") != NULL;
}

/* With CASE_COMPACT set, a case starts on a heap of merged pages, whose gaps its own blocks fill.
 * Those are merged again before each full collection. */
static struct cache sparse;

__attribute__((constructor)) static void start_on_merged_pages(void) {
    if (!getenv("CASE_COMPACT")) return;
    sparse = cache_thin(cache_new(FEW_ENTRIES / 4));
    REQUIRE(tenure_compact() == 0 && statistics().merged_bytes > 0, "nothing was merged");
}

__attribute__((destructor)) static void check_merged_pages(void) { cache_check(sparse); }

/* Collections. */

static inline bool expects_reclaim(void) { return getenv("CASE_EXPECT_RECLAIM") != NULL; }

/* CASE_CHECK_EVERY is the collect_every of a run under check_collect, so a request of that size
 * brings on a mark. Such a run loses no block. Its verdict names those that a mark missed, provided
 * that they are freed afterwards. */
static inline size_t check_interval(void) {
    const char *bytes = getenv("CASE_CHECK_EVERY");
    return bytes ? atol(bytes) : 0;
}

static atomic_bool has_marked, has_freed_after_mark;

static inline void free_for_verdict(void *block) {
    if (!check_interval()) return;
    if (has_marked) has_freed_after_mark = true;
    free(block);
}

/* The last check of a block. */
static inline void retire_block(void *block, const char *root) {
    check_block(block, root);
    free_for_verdict(block);
}

__attribute__((destructor)) static void require_grounds_for_verdict(void) {
    REQUIRE(has_freed_after_mark || !check_interval(), "no block was retired after a mark");
}

static inline bool try_collect(int generation) {
    if (check_interval()) {
        free(malloc(check_interval()));
        has_marked = true;
        return true;
    }
    if (sparse.entries && generation == OLDEST) tenure_compact();
    return tenure_collect && tenure_collect(generation) == 0;
}

static inline void collect(int generation) {
    REQUIRE(try_collect(generation) || !expects_reclaim(), "tenure_collect(%d) failed (errno %d)",
            generation, errno);
}

static inline void collect_each_generation(void) {
    scrub();
    for (int generation = 0; generation <= OLDEST; generation++) collect(generation);
}

/* Leaks enough to force collections and to overwrite any block they wrongly free. Those may all be
 * young, so a full one follows. With CASE_EXPECT_RECLAIM set, it is also a failure to keep most of
 * the garbage. */
NOINLINE static void churn(long bytes) {
    long before = rss_mb();
    if (!check_interval()) leak(bytes, BLOCK);
    long grown = rss_mb() - before;
    if (expects_reclaim())
        REQUIRE(grown < bytes / MB * 3 / 4, "kept %ld of %ld MB of garbage", grown, bytes / MB);
    collect(OLDEST);
}

/* A storm is a thread that collects about once a millisecond, in every generation. */
static pthread_t storm;
static atomic_bool storm_is_ending;
static atomic_int storm_collections;

static inline void *run_storm(void *unused) {
    for (int round = 0; !storm_is_ending; round++) {
        leak(16 * BLOCK, BLOCK);
        storm_collections += try_collect(round % TENURE_GENERATIONS);
        usleep(1000);
    }
    return unused;
}

static inline void start_storm(void) {
    storm_is_ending = false;
    storm = start_thread(run_storm, NULL);
}

/* True until the storm has had a fair chance to hit whatever the caller repeats. */
static inline bool storm_is_young(void) { return expects_reclaim() && storm_collections < 50; }

static inline void end_storm(void) {
    storm_is_ending = true;
    join(storm);
    REQUIRE(storm_collections > 0 || !expects_reclaim(), "every collection was skipped");
}

/* A block for another thread is allocated by the thread that churns, so that a per-thread heap
 * would reuse it, and handed over through a mailbox that is emptied. */
static void *volatile mailbox;
NOINLINE static void post_block(void) { mailbox = new_block(); }
static inline void *take_block(void) {
    return __atomic_exchange_n(&mailbox, NULL, __ATOMIC_SEQ_CST);
}

/* A holder thread takes its block, hides it, and parks until it is released. */
static sem_t parked, released;

__attribute__((constructor)) static void init_parking(void) {
    sem_init(&parked, 0, 0);
    sem_init(&released, 0, 0);
}

static inline pthread_t start_holder(void *(*hold)(void *)) {
    post_block();
    pthread_t thread = start_thread(hold, NULL);
    await(&parked);
    return thread;
}

static inline void park(void) {
    scrub();
    sem_post(&parked);
    await(&released);
}

static inline void release(pthread_t holder) {
    sem_post(&released);
    join(holder);
}

#endif

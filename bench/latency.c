/* bench-latency NAME records how long single calls take. Without a name it lists the workloads.
 * Times are by the wall clock, so that waiting for a lock counts; so does being preempted. */
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "common.h"

static double microseconds_since(double start) { return (seconds_now() - start) * 1e6; }

static int compare_times(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The time that this fraction of the calls did not exceed. */
static double quantile(double times[], size_t count, double fraction) {
    qsort(times, count, sizeof *times, compare_times);
    return times[(size_t)((double)(count - 1) * fraction)];
}

static uint64_t large_block(void) {
    enum { ROUNDS = 200000 };
    uint64_t checksum = 0;
    double start = 0;
    for (size_t i = 0; i < (size_t)2 * ROUNDS; i++) {
        if (i == ROUNDS) start = seconds_now(); /* the first half warms up */
        checksum = checksum_add(checksum, block_retire(block_new(200 * KB, i)));
    }
    record("figure=%.1f", microseconds_since(start) * 1e3 / ROUNDS);
    return checksum;
}

/* Later rounds differ from the first where an allocator learns, or reuses what was freed. */
static uint64_t doubling(void) {
    const size_t half = 64 * MB;
    double times[6];
    uint64_t checksum = 0;
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        char *block = filled_block_new(half, i);
        double start = seconds_now();
        block = checked(realloc(block, 2 * half));
        times[i] = microseconds_since(start);
        memset(block + half, 2, half);
        checksum = checksum_add(checksum, (uint64_t)block[half - 1]);
        checksum = checksum_add(checksum, block_retire(block));
    }
    record("phase=first figure=%.1f", times[0]);
    record("phase=later figure=%.1f", quantile(times + 1, COUNT_OF(times) - 1, 0.5));
    return checksum;
}

static uint64_t random_frees(void) {
    enum { LEAST = 16, MOST = 2000, COUNT = 2048 * MB / ((LEAST + MOST) / 2) };
    static uint64_t *blocks[COUNT];
    static double times[COUNT];
    uint64_t random = 1, checksum = 0;
    for (size_t i = 0; i < COUNT; i++) { /* shuffled as they are made */
        size_t place = random_below(&random, i + 1);
        blocks[i] = blocks[place];
        blocks[place] = filled_block_new(random_between(&random, LEAST, MOST), i);
    }
    for (size_t i = 0; i < COUNT; i++) {
        checksum = checksum_add(checksum, *blocks[i]);
        double start = seconds_now();
        free(blocks[i]);
        times[i] = microseconds_since(start);
    }
    double rare = quantile(times, COUNT, 0.9999);
    record("phase=longest figure=%.1f", times[COUNT - 1]);
    record("phase=rare figure=%.1f", rare);
    return checksum;
}

static atomic_bool bystander_is_warm, freeing_has_begun, freeing_has_ended;

/* Too big for a thread's cache, so each request reaches what threads share. */
static void *allocate_meanwhile(void *unused) {
    double longest = 0;
    for (bool is_last = false; !is_last; usleep(100)) {
        is_last = freeing_has_ended;
        double start = seconds_now();
        free(checked(malloc(100 * KB))); /* either call may be the one that waits */
        double time = microseconds_since(start);
        if (freeing_has_begun && time > longest) longest = time;
        bystander_is_warm = true;
    }
    record("figure=%.1f", longest);
    return unused;
}

static uint64_t beside_huge_free(void) {
    pthread_t bystander = thread_start(allocate_meanwhile, NULL);
    void *block = filled_block_new(3072 * MB, 1);
    while (!bystander_is_warm) usleep(100);
    freeing_has_begun = true;
    uint64_t checksum = block_retire(block);
    usleep(100000); /* an allocator may leave the work to the next caller */
    freeing_has_ended = true;
    pthread_join(bystander, NULL);
    return checksum;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        uint64_t (*run)(void);
    } workloads[] = {
        {"large-block-ns", large_block},
        {"realloc-64-to-128MB-us", doubling},
        {"free-2GB-at-random-us", random_frees},
        {"malloc-beside-3GB-free-us", beside_huge_free},
    };
    checksum_print(CHOOSE_WORKLOAD(argc, argv, workloads)->run());
    return EXIT_SUCCESS;
}

/* bench-memory NAME records what the system holds for a program that needs little of what it once
 * had or asked for. Without a name it lists the workloads. */
#include <unistd.h>

#include "common.h"
#include "footprint.h"

enum { QUIET_SECONDS = 15 };

/* Each block points to the one before it, so no table of them stays resident. */
struct link {
    struct link *previous;
    size_t size;
};

static uint64_t spike(size_t bytes, size_t least, size_t most, uint64_t *random) {
    struct link *last = NULL;
    for (size_t total = 0; total < bytes; total += last->size) {
        /* Each halving of the range is as likely as any other, so small blocks are many. */
        size_t range = (most - least) >> random_below(random, 8);
        size_t size = random_between(random, least, least + range);
        struct link *link = filled_block_new(size, 0);
        *link = (struct link){last, size};
        last = link;
    }
    uint64_t checksum = 0;
    while (last) {
        struct link link = *last;
        free(last);
        checksum = checksum_add(checksum, link.size);
        last = link.previous;
    }
    return checksum;
}

static uint64_t after_spikes(size_t least, size_t most) {
    uint64_t random = 1, checksum = 0;
    for (size_t i = 0; i < 5; i++) checksum += spike(600 * MB, least, most, &random);
    checksum += carry_on_quietly(QUIET_SECONDS, &random);
    footprint_record_own();
    return checksum;
}

static uint64_t after_small_spikes(void) { return after_spikes(32, 4 * KB); }
static uint64_t after_large_spikes(void) { return after_spikes(200000, 200000); }

/* Records only the growth. The blocks before it suggest that this program fills what it gets. */
static uint64_t one_byte(void) {
    uint64_t checksum = 0;
    for (size_t i = 0; i < 3; i++) checksum += block_retire(filled_block_new(64 * MB, i));
    void *in_use = filled_block_new(16 * MB, 1);
    size_t before = footprint_own_bytes();
    volatile char *reserve = checked(malloc(1024 * MB));
    *reserve = 1;
    size_t after = footprint_own_bytes();
    footprint_record("growth", after > before ? after - before : 0);
    checksum += (uint64_t)*reserve;
    free((void *)reserve);
    return checksum + block_retire(in_use);
}

/* A hundred tables of 2 to 6 MB are replaced at random, and only their first word is used. */
static uint64_t sparse_callocs(void) {
    uint64_t *tables[100] = {0}, random = 1, checksum = 0;
    for (size_t i = 0; i < 20 * COUNT_OF(tables); i++) {
        uint64_t **table = &tables[random_below(&random, COUNT_OF(tables))];
        if (*table) checksum = checksum_add(checksum, block_retire(*table));
        *table = checked(calloc(1, random_between(&random, 2 * MB, 6 * MB)));
        **table += i;
    }
    footprint_record_own();
    for (size_t i = 0; i < COUNT_OF(tables); i++) free(tables[i]);
    return checksum;
}

static pthread_barrier_t job_done, measured;

static void *work_then_idle(void *argument) {
    uint64_t *checksum = argument, random = *checksum;
    *checksum = spike(4 * MB, 32, 80000, &random);
    pthread_barrier_wait(&job_done);
    pthread_barrier_wait(&measured);
    return NULL;
}

/* The threads work one at a time, so that the program never needs more than one job's memory. */
static uint64_t idle_threads(void) {
    enum { THREADS = 1000 };
    pthread_t threads[THREADS];
    uint64_t checksums[THREADS], checksum = 0;
    pthread_barrier_init(&job_done, NULL, 2);
    pthread_barrier_init(&measured, NULL, THREADS + 1);
    for (size_t i = 0; i < THREADS; i++) {
        checksums[i] = i;
        threads[i] = thread_start(work_then_idle, &checksums[i]);
        pthread_barrier_wait(&job_done);
        checksum = checksum_add(checksum, checksums[i]);
    }
    sleep(1);
    footprint_record_own();
    pthread_barrier_wait(&measured);
    for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    return checksum;
}

/* Entries of three sizes are mixed, and nine in ten runs of them are freed. */
static uint64_t three_size_cache(void) {
    enum { ENTRIES = 500000, RUN = 200 };
    static const size_t sizes[] = {64, 160, 400};
    static void *entries[ENTRIES];
    uint64_t random = 1, checksum = 0;
    for (size_t i = 0; i < ENTRIES; i++)
        entries[i] = filled_block_new(sizes[random_below(&random, COUNT_OF(sizes))], i);
    for (size_t run = 0; run < ENTRIES; run += RUN) {
        if (!random_below(&random, 10)) continue;
        for (size_t i = run; i < run + RUN; i++) {
            checksum = checksum_add(checksum, block_retire(entries[i]));
            entries[i] = NULL;
        }
    }
    checksum += carry_on_quietly(QUIET_SECONDS, &random);
    footprint_record_own();
    for (size_t i = 0; i < ENTRIES; i++)
        if (entries[i]) checksum = checksum_add(checksum, block_retire(entries[i]));
    return checksum;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        uint64_t (*run)(void);
    } workloads[] = {
        {"spikes-of-small-blocks", after_small_spikes},
        {"spikes-of-large-blocks", after_large_spikes},
        {"one-byte-of-1GB", one_byte},
        {"sparse-callocs", sparse_callocs},
        {"1000-idle-threads", idle_threads},
        {"three-size-cache", three_size_cache},
    };
    checksum_print(CHOOSE_WORKLOAD(argc, argv, workloads)->run());
    return EXIT_SUCCESS;
}

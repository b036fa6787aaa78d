/* Workloads in which blocks or cache lines pass between threads. */
#include <sched.h>
#include <stdatomic.h>

#include "pool.h"

enum { CACHE_LINE = 64, MANY_THREADS = 64 };

/* Blocks go through the ring a batch at a time, so that it costs little beside the allocator. */
enum { BATCH = 128 };

struct ring { /* NOLINT(clang-analyzer-optin.performance.Padding): a cache line for each counter */
    struct shape shape; /* `live` is the capacity, a multiple of BATCH */
    void **blocks;
    _Alignas(CACHE_LINE) atomic_size_t produced;
    _Alignas(CACHE_LINE) atomic_size_t consumed;
};

static void *produce(void *argument) {
    struct ring *ring = argument;
    struct shape shape = ring->shape;
    uint64_t random = 1;
    for (size_t done = 0; done < shape.operations; done += BATCH) {
        while (done - ring->consumed == shape.live) sched_yield();
        void **batch = ring->blocks + done % shape.live;
        for (size_t i = 0; i < BATCH; i++)
            batch[i] = block_new(random_size(&random, shape.least, shape.most), done + i);
        ring->produced = done + BATCH;
    }
    return NULL;
}

uint64_t producer_consumer(struct shape shape) {
    struct ring ring = {.shape = shape, .blocks = checked(malloc(shape.live * sizeof(void *)))};
    pthread_t producer = thread_start(produce, &ring);
    uint64_t checksum = 0;
    for (size_t done = 0; done < shape.operations; done += BATCH) {
        while (ring.produced == done) sched_yield();
        void **batch = ring.blocks + done % shape.live;
        for (size_t i = 0; i < BATCH; i++)
            checksum = checksum_add(checksum, block_retire(batch[i]));
        ring.consumed = done + BATCH;
    }
    pthread_join(producer, NULL);
    free(ring.blocks);
    return checksum;
}

static void run_threads(void *(*function)(void *), struct pool *pools, size_t count) {
    pthread_t threads[MANY_THREADS];
    for (size_t i = 0; i < count; i++) threads[i] = thread_start(function, &pools[i]);
    for (size_t i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static void *replace_for_a_lifetime(void *argument) {
    struct pool *pool = argument;
    pool_replace(pool, pool->shape.operations, block_new);
    return NULL;
}

/* After Larson and Krishnan's server: each thread replaces some of a dead thread's blocks, and
 * dies. */
uint64_t inheriting_threads(struct shape shape) {
    enum { LINEAGES = 4, GENERATIONS = 150 };
    struct pool pools[LINEAGES];
    for (size_t i = 0; i < LINEAGES; i++) pools[i] = pool_fill(shape, i, block_new);
    for (size_t i = 0; i < GENERATIONS; i++) run_threads(replace_for_a_lifetime, pools, LINEAGES);
    uint64_t checksum = 0;
    for (size_t i = 0; i < LINEAGES; i++) checksum = checksum_add(checksum, pool_drain(&pools[i]));
    return checksum;
}

/* Replaces every block that it inherits, and then goes on at random. */
static void *take_over(void *argument) {
    struct pool *shared = argument, pool = *shared;
    for (size_t i = 0; i < pool.shape.live; i++) {
        pool.checksum = checksum_add(pool.checksum, block_retire(pool.blocks[i]));
        pool.blocks[i] = block_new(random_size(&pool.random, pool.shape.least, pool.shape.most), i);
    }
    *shared = pool;
    return replace_for_a_lifetime(shared);
}

/* Two threads at a time live for a moment. Each of the next two gets half the blocks of both. */
uint64_t swapping_pairs(struct shape shape) {
    enum { CALLS = 4000000 };
    struct pool pools[] = {pool_fill(shape, 1, block_new), pool_fill(shape, 2, block_new)};
    for (size_t done = 0; done < CALLS; done += shape.live + shape.operations) {
        run_threads(take_over, pools, 2);
        for (size_t i = 0; i < shape.live; i += 2) {
            void *block = pools[0].blocks[i];
            pools[0].blocks[i] = pools[1].blocks[i];
            pools[1].blocks[i] = block;
        }
    }
    return checksum_add(pool_drain(&pools[0]), pool_drain(&pools[1]));
}

/* Without it, the first threads would be gone before the last had started. */
static pthread_barrier_t all_filled;

static void *replace_own_blocks(void *argument) {
    struct pool *pool = argument;
    *pool = pool_fill(pool->shape, pool->random, block_new);
    pthread_barrier_wait(&all_filled);
    replace_for_a_lifetime(pool);
    pool->checksum = pool_drain(pool);
    return NULL;
}

uint64_t many_threads(struct shape shape) {
    struct pool pools[MANY_THREADS];
    for (size_t i = 0; i < MANY_THREADS; i++) pools[i] = (struct pool){.shape = shape, .random = i};
    pthread_barrier_init(&all_filled, NULL, MANY_THREADS);
    run_threads(replace_own_blocks, pools, MANY_THREADS);
    uint64_t checksum = 0;
    for (size_t i = 0; i < MANY_THREADS; i++) checksum = checksum_add(checksum, pools[i].checksum);
    return checksum;
}

static void *replace_and_write(void *argument) {
    enum { WRITES = 16 };
    struct pool *pool = argument;
    struct shape shape = pool->shape;
    void **blocks = pool->blocks;
    uint64_t checksum = 0;
    for (size_t done = 0; done < shape.operations; done += shape.live) {
        for (size_t i = 0; i < shape.live; i++) {
            checksum = checksum_add(checksum, block_retire(blocks[i]));
            blocks[i] = block_new(shape.least, done);
        }
        for (size_t write = 0; write < WRITES; write++)
            for (size_t i = 0; i < shape.live; i++) *(volatile uint64_t *)blocks[i] += write;
    }
    pool->checksum = checksum;
    return NULL;
}

/* After Hoard's cache-scratch: two threads are handed neighbouring blocks. An allocator that lets
 * them keep reusing those makes them fight over cache lines. */
uint64_t false_sharing(struct shape shape) {
    struct pool pools[2];
    size_t table_size = (shape.live * sizeof(void *) / CACHE_LINE + 2) * CACHE_LINE;
    for (size_t i = 0; i < 2; i++)
        pools[i] =
            (struct pool){.shape = shape, .blocks = checked(aligned_alloc(CACHE_LINE, table_size))};
    for (size_t i = 0; i < 2 * shape.live; i++)
        pools[i % 2].blocks[i / 2] = block_new(shape.least, i);
    run_threads(replace_and_write, pools, 2);
    return checksum_add(pool_drain(&pools[0]), pool_drain(&pools[1]));
}

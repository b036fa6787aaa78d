/* A fixed number of blocks that are replaced at random. */
#ifndef TENURE_BENCH_POOL_H
#define TENURE_BENCH_POOL_H

#include "workloads.h"

struct pool {
    struct shape shape;
    void **blocks;
    uint64_t random, checksum;
};

/* Callers name one directly, and it is inlined with the functions below. */
typedef void *block_maker(size_t size, uint64_t stamp);

#define POOL_INLINE __attribute__((always_inline)) static inline

POOL_INLINE struct pool pool_fill(struct shape shape, uint64_t seed, block_maker *make) {
    struct pool pool = {shape, checked(malloc(shape.live * sizeof(void *))), seed, 0};
    for (size_t i = 0; i < shape.live; i++)
        pool.blocks[i] = make(random_size(&pool.random, shape.least, shape.most), i);
    return pool;
}

POOL_INLINE void pool_replace(struct pool *shared, size_t operations, block_maker *make) {
    struct pool pool = *shared; /* a copy can stay in registers across the calls */
    for (size_t i = 0; i < operations; i++) {
        void **slot = &pool.blocks[random_below(&pool.random, pool.shape.live)];
        pool.checksum = checksum_add(pool.checksum, block_retire(*slot));
        *slot = make(random_size(&pool.random, pool.shape.least, pool.shape.most), i);
    }
    *shared = pool;
}

static inline uint64_t pool_drain(struct pool *pool) {
    uint64_t checksum = pool->checksum;
    for (size_t i = 0; i < pool->shape.live; i++)
        checksum = checksum_add(checksum, block_retire(pool->blocks[i]));
    free(pool->blocks);
    return checksum;
}

POOL_INLINE uint64_t pool_run(struct shape shape, uint64_t seed, block_maker *make) {
    struct pool pool = pool_fill(shape, seed, make);
    pool_replace(&pool, shape.operations, make);
    return pool_drain(&pool);
}

#endif

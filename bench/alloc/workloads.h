/* The allocator-bound workloads. Each returns a checksum that no correct allocator can change. */
#ifndef TENURE_BENCH_WORKLOADS_H
#define TENURE_BENCH_WORKLOADS_H

#include "../common.h"

struct shape {
    size_t live;        /* blocks held at a time, by each thread */
    size_t least, most; /* bytes in a block */
    size_t operations;  /* allocations, by each thread */
};

struct workload {
    const char *name;
    uint64_t (*run)(struct shape shape);
    struct shape shape;
};

uint64_t replace_plain(struct shape shape);
uint64_t replace_touched(struct shape shape);
uint64_t replace_zeroed(struct shape shape);
uint64_t replace_aligned(struct shape shape);

uint64_t trees(struct shape shape);
uint64_t bare_trees(struct shape shape);
uint64_t filled_batches(struct shape shape);
uint64_t bursts_in_order(struct shape shape);
uint64_t bursts_in_reverse(struct shape shape);
uint64_t growing_strings(struct shape shape);

uint64_t producer_consumer(struct shape shape);
uint64_t inheriting_threads(struct shape shape);
uint64_t swapping_pairs(struct shape shape);
uint64_t many_threads(struct shape shape);
uint64_t false_sharing(struct shape shape);

#endif

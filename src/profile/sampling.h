/* sample=BYTES. Each block is chosen by itself, with a probability in proportion to its size. */
#pragma once

#include "base/bits.h"
#include "base/history.h"

/* Weights are fixed-point numbers. */
enum { WEIGHT_ONE = 256 };

/* `seed` is any thread's own. `limit` is at most 2^32. */
ALWAYS_INLINE size_t sampling_random_below(uint64_t *seed, size_t limit) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*seed >> 32) * limit >> 32;
}

/* For audit mode. A period of 0 chooses all. */
ALWAYS_INLINE bool sampling_chooses(uint64_t *seed, size_t period, size_t size) {
    return size >= period || sampling_random_below(seed, period) < max_size(size, 1);
}

/* How many blocks a chosen one stands for. */
static inline uint64_t sampling_weight(size_t period, size_t size) {
    return size >= period ? WEIGHT_ONE : period * WEIGHT_ONE / max_size(size, 1);
}

/* What it stands for, in whole blocks. The token decides the rounding, so that a free undoes its
 * allocation. */
static inline struct snapshot_amount sampling_amount(uint64_t weight, size_t size,
                                                     uintptr_t token) {
    return (struct snapshot_amount){weight * size / WEIGHT_ONE,
                                    (weight + hash_bits(token, 32) % WEIGHT_ONE) / WEIGHT_ONE};
}

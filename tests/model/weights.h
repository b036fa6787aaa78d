/* The choice of a step, from a table whose entries have a `weight`. */
#ifndef TESTS_MODEL_WEIGHTS_H
#define TESTS_MODEL_WEIGHTS_H

#include "../support/common.h"

#define CHOOSE_BY_WEIGHT(table, seed) \
    (table)[choose_by_weight(&(table)->weight, sizeof *(table), COUNT(table), seed)]

static inline int choose_by_weight(const size_t *weights, size_t stride_bytes, int count,
                                   unsigned *seed) {
    size_t total = 0, stride = stride_bytes / sizeof *weights;
    for (int i = 0; i < count; i++) total += weights[i * stride];
    MUST(total > 0);
    int chosen = 0;
    for (size_t draw = rand_r(seed) % total; draw >= weights[chosen * stride]; chosen++)
        draw -= weights[chosen * stride];
    return chosen;
}

#endif

/* What the driver in model_test.c needs of a shadow model. */
#ifndef TESTS_MODEL_MODEL_H
#define TESTS_MODEL_MODEL_H

enum { THREADS = 3, STEPS_PER_ROUND = 1500 };

struct model {
    int rounds;
    /* Returns the part of the model that this thread of each round is to work on. */
    void *(*prepare)(int thread, unsigned seed);
    /* A thread's work for one round. */
    void *(*mutate)(void *part);
    /* Runs once the threads have ended and, in collect mode, a full collection has been made. */
    void (*check_round)(void);
    /* Judges what was summed over the rounds: a stale word may keep much of a graph for one. */
    void (*check_totals)(void);
};

extern const struct model block_model, object_model;

#endif

/* More threads than there can be shards free one another's blocks. Each block is full of a byte
 * that depends on its owner and its place, so a slot that is given out twice shows. */
#include "case.h"

enum { THREADS = 80, ROUNDS = 12, BLOCKS = 300 };

static unsigned char *blocks[THREADS][BLOCKS];
static pthread_barrier_t barrier;

static size_t size_of(long owner, int index) { return 1 + (owner * 7 + index * 13L) % 600; }
static unsigned char byte_of(long owner, int index) { return (owner + index * 3L) | 0x80; }

static void replenish(long owner) {
    for (int i = 0; i < BLOCKS; i++)
        if (!blocks[owner][i])
            blocks[owner][i] =
                memset(touched(size_of(owner, i)), byte_of(owner, i), size_of(owner, i));
}

static void check_and_free(long owner, int index) {
    unsigned char *block = blocks[owner][index];
    REQUIRE(!is_reclaimed(block) && is_all(block, byte_of(owner, index), size_of(owner, index)),
            "block %d of thread %ld changed", index, owner);
    blocks[owner][index] = NULL;
    free(block);
}

/* A thread frees blocks of every other, so that one flush goes to many shards. A third of the
 * blocks stay for another round. */
static void *trade(void *argument) {
    long self = (long)argument;
    for (int round = 0; round < ROUNDS; round++) {
        replenish(self);
        if (self == round) collect(round % TENURE_GENERATIONS);
        pthread_barrier_wait(&barrier);
        for (int i = 0; i < BLOCKS; i++)
            if ((i + round) % 3) check_and_free((self + 1 + i % (THREADS - 1)) % THREADS, i);
        pthread_barrier_wait(&barrier);
    }
    replenish(self);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    MUST(pthread_barrier_init(&barrier, NULL, THREADS) == 0);
    for (long i = 0; i < THREADS; i++) threads[i] = start_thread(trade, (void *)i);
    for (int i = 0; i < THREADS; i++) join(threads[i]);
    for (int owner = 0; owner < THREADS; owner++)
        for (int i = 0; i < BLOCKS; i++) check_and_free(owner, i);
}

/* What the benchmark programs share. */
#ifndef TENURE_BENCH_COMMON_H
#define TENURE_BENCH_COMMON_H

#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline void *checked(void *block) {
    if (!block) errx(EXIT_FAILURE, "out of memory");
    return block;
}

/* Knuth's linear congruential generator: two multiplications in all, so allocation dominates. */
static inline size_t random_below(uint64_t *state, size_t limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(((*state >> 32) * limit) >> 32);
}

static inline size_t random_between(uint64_t *state, size_t least, size_t most) {
    return least + random_below(state, most - least + 1);
}

/* Favours the low end, as the requests of real programs do: the median is a quarter of the way. */
static inline size_t random_size(uint64_t *state, size_t least, size_t most) {
    size_t fraction = random_below(state, 1 << 16);
    return least + ((fraction * fraction * (most - least)) >> 32);
}

/* A stamp is read back into the checksum, so blocks that overlap change the program's output. */
static inline void *stamped(void *block, size_t size, uint64_t stamp) {
    ((char *)checked(block))[size - 1] = 1;
    *(uint64_t *)block = stamp;
    return block;
}

static inline void *block_new(size_t size, uint64_t stamp) {
    return stamped(malloc(size), size, stamp);
}

/* Frees a block and returns its stamp. */
static inline uint64_t block_retire(void *block) {
    uint64_t stamp = *(uint64_t *)block;
    free(block);
    return stamp;
}

static inline uint64_t checksum_add(uint64_t checksum, uint64_t value) {
    return checksum * 3 + value;
}

pthread_t thread_start(void *(*function)(void *), void *argument);
void checksum_print(uint64_t checksum);
size_t parse_number(const char *text);
double seconds_now(void);
size_t resident_bytes(void);

/* Appends a line of key=value figures to $BENCH_RECORDS/$TENURE_COLUMN, where the driver reads it,
 * or to standard error when the program is run by hand. */
__attribute__((format(printf, 1, 2))) void record(const char *format, ...);

#endif

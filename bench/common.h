/* What the benchmark programs share. */
#ifndef TENURE_BENCH_COMMON_H
#define TENURE_BENCH_COMMON_H

#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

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

static inline void *filled_block_new(size_t size, uint64_t stamp) {
    return stamped(memset(checked(malloc(size)), 1, size), size, stamp);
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

/* For a program that takes the name of one workload, and lists them when it is given none. `names`
 * is the name in the first of `count` entries that are `stride` bytes apart. */
size_t choose_workload(int argc, char **argv, const char *const *names, size_t count,
                       size_t stride);
#define CHOOSE_WORKLOAD(argc, argv, table) \
    (&(table)[choose_workload(argc, argv, &(table)->name, COUNT_OF(table), sizeof *(table))])

pthread_t thread_start(void *(*function)(void *), void *argument);
void checksum_print(uint64_t checksum);
size_t parse_number(const char *text);
double seconds_now(void);
size_t resident_bytes(void);

/* Light work, so that allocators that return memory by the clock do so. It must be varied enough to
 * get past a thread's cache, or jemalloc seldom looks at the clock. */
uint64_t carry_on_quietly(size_t seconds, uint64_t *random);

/* Appends a line of key=value figures to $BENCH_RECORDS/$TENURE_COLUMN, where the driver reads it,
 * or to standard error when the program is run by hand. */
__attribute__((format(printf, 1, 2))) void record(const char *format, ...);

#endif

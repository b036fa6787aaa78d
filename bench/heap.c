/* bench-heap: how memory and the cost of an operation behave as the heap grows and shrinks. Only
 * one phase of each run matters, so the program records the figure itself. */
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common.h"

/* A cache loses nine tenths of its entries, and the program carries on quietly. The trickle of
 * calls lets allocators that return memory by the clock do so. */
static uint64_t eviction(size_t quiet_seconds) {
    enum { ENTRIES = 500000, TICKS_PER_SECOND = 100, CALLS_PER_TICK = 100 };
    static void *entries[ENTRIES];
    uint64_t random = 1, checksum = 0;
    for (size_t i = 0; i < ENTRIES; i++)
        entries[i] = block_new(random_between(&random, 100, 300), i);
    for (size_t i = 0; i < ENTRIES;) {
        size_t evicted = random_between(&random, 20, 60) * 9;
        for (size_t end = i + evicted; i < end && i < ENTRIES; i++) {
            checksum = checksum_add(checksum, block_retire(entries[i]));
            entries[i] = NULL;
        }
        i += evicted / 9;
    }
    for (size_t tick = 0; tick < quiet_seconds * TICKS_PER_SECOND; tick++) {
        for (size_t i = 0; i < CALLS_PER_TICK; i++)
            checksum += block_retire(block_new(random_between(&random, 100, 300), i));
        usleep(1000000 / TICKS_PER_SECOND);
    }
    record("figure=%.1f", (double)resident_bytes() / MB);
    for (size_t i = 0; i < ENTRIES; i++)
        if (entries[i]) checksum = checksum_add(checksum, block_retire(entries[i]));
    return checksum;
}

/* Records the nanoseconds per allocation and free. The bursts overflow any thread cache, so they
 * reach the allocator's shared structures, yet touch the same amount of memory in any heap. */
static uint64_t time_bursts(size_t burst, size_t rounds, size_t least, size_t most) {
    void **blocks = checked(malloc(burst * sizeof *blocks));
    uint64_t random = 2, checksum = 0;
    double start = 0;
    for (size_t round = 0; round < 2 * rounds; round++) {
        if (round == rounds) start = seconds_now(); /* the first half faults the pages in */
        for (size_t i = 0; i < burst; i++)
            blocks[i] = block_new(random_size(&random, least, most), i);
        for (size_t i = 0; i < burst; i++)
            checksum = checksum_add(checksum, block_retire(blocks[i]));
    }
    record("figure=%.1f", (seconds_now() - start) * 1e9 / (double)(rounds * burst));
    free(blocks);
    return checksum;
}

/* Allocates blocks and frees every `stride`-th, leaving holes all over the heap. The rest last
 * until exit. None is written, so that a huge heap takes as little real memory as the allocator
 * allows. */
static void riddle_heap(size_t count, size_t stride, size_t least, size_t most) {
    static void **blocks;
    uint64_t random = 1;
    blocks = checked(calloc(count + 1, sizeof *blocks));
    for (size_t i = 0; i < count; i++)
        blocks[i] = checked(malloc(random_between(&random, least, most)));
    for (size_t i = 0; i < count; i += stride) free(blocks[i]);
}

static uint64_t beside_heap(size_t megabytes) {
    enum { LEAST = 16, MOST = 4096 };
    riddle_heap(megabytes * MB / ((LEAST + MOST) / 2), 16, LEAST, MOST);
    return time_bursts(10000, 100, LEAST, MOST);
}

static uint64_t beside_extents(size_t extents) {
    enum { LEAST = 85000, MOST = 130000 };
    /* On huge pages, one header per block could make tens of gigabytes resident. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    riddle_heap(2 * extents, 2, LEAST, MOST);
    /* Some requests fit no hole, which is the worst case for a search. */
    return time_bursts(64, 500, LEAST, (size_t)2 * MOST);
}

int main(int argc, char **argv) {
    const char *name = argc == 3 ? argv[1] : "";
    if (strcmp(name, "eviction") == 0)
        checksum_print(eviction(parse_number(argv[2])));
    else if (strcmp(name, "size") == 0)
        checksum_print(beside_heap(parse_number(argv[2])));
    else if (strcmp(name, "extents") == 0)
        checksum_print(beside_extents(parse_number(argv[2])));
    else
        errx(EXIT_FAILURE, "expected: eviction SECONDS, size MEGABYTES or extents COUNT");
    return EXIT_SUCCESS;
}

/* bench-heap: how memory and the cost of an operation behave as the heap grows and shrinks. Only
 * one phase of each run matters, so the program records the figure itself. */
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"
#include "footprint.h"

enum { FEW_ENTRIES = 500000, ENTRIES_PER_GB = 5000000 };

static void **entries;
static size_t entry_count;

static void fill_cache(size_t count, uint64_t *random) {
    entry_count = count;
    entries = checked(malloc(count * sizeof *entries));
    for (size_t i = 0; i < count; i++) entries[i] = block_new(random_between(random, 100, 300), i);
}

static uint64_t evict(size_t index, uint64_t checksum) {
    if (entries[index]) checksum = checksum_add(checksum, block_retire(entries[index]));
    entries[index] = NULL;
    return checksum;
}

static uint64_t empty_cache(uint64_t checksum) {
    for (size_t i = 0; i < entry_count; i++) checksum = evict(i, checksum);
    return checksum;
}

/* A cache loses nine tenths of its entries, in runs, which leaves whole pages free. */
static uint64_t eviction(size_t quiet_seconds) {
    uint64_t random = 1, checksum = 0;
    fill_cache(FEW_ENTRIES, &random);
    for (size_t i = 0; i < entry_count;) {
        size_t evicted = random_between(&random, 20, 60) * 9;
        for (size_t end = i + evicted; i < end && i < entry_count; i++)
            checksum = evict(i, checksum);
        i += evicted / 9;
    }
    checksum += carry_on_quietly(quiet_seconds, &random);
    footprint_record_own();
    return empty_cache(checksum);
}

/* Records the median time for which fork holds up its caller. */
static void time_forks(void) {
    double times[5];
    for (size_t count = 0; count < COUNT_OF(times); count++) {
        double start = seconds_now();
        pid_t child = fork();
        if (child == 0) _exit(0);
        double time = seconds_now() - start;
        if (child < 0 || waitpid(child, NULL, 0) != child) err(EXIT_FAILURE, "fork");
        size_t place = count;
        for (; place && times[place - 1] > time; place--) times[place] = times[place - 1];
        times[place] = time;
    }
    record("fork_ms=%.1f", times[COUNT_OF(times) / 2] * 1e3);
}

/* It loses a random nine tenths, which leaves a survivor on nearly every page. */
static uint64_t fragmentation(size_t count, size_t quiet_seconds) {
    uint64_t random = 1, checksum = 0;
    fill_cache(count, &random);
    for (size_t i = 0; i < entry_count; i++)
        if (random_below(&random, 10)) checksum = evict(i, checksum);
    checksum += carry_on_quietly(quiet_seconds, &random);
    footprint_record_own();
    time_forks();
    return empty_cache(checksum);
}

static uint64_t fragmentation_of_gigabytes(size_t count) {
    return fragmentation(count * ENTRIES_PER_GB, 25 + 5 * count);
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
    if ((argc == 4 || argc == 5) && strcmp(argv[1], "footprint") == 0) {
        pid_t processes[] = {(pid_t)parse_number(argv[3]), (pid_t)parse_number(argv[argc - 1])};
        footprint_record(argv[2], footprint_bytes(processes, (size_t)argc - 3));
        return EXIT_SUCCESS;
    }
    const char *name = argc == 3 ? argv[1] : "";
    if (strcmp(name, "eviction") == 0)
        checksum_print(eviction(parse_number(argv[2])));
    else if (strcmp(name, "fragmentation") == 0)
        checksum_print(fragmentation(FEW_ENTRIES, parse_number(argv[2])));
    else if (strcmp(name, "gigabytes") == 0)
        checksum_print(fragmentation_of_gigabytes(parse_number(argv[2])));
    else if (strcmp(name, "size") == 0)
        checksum_print(beside_heap(parse_number(argv[2])));
    else if (strcmp(name, "extents") == 0)
        checksum_print(beside_extents(parse_number(argv[2])));
    else
        errx(EXIT_FAILURE,
             "expected: eviction SECONDS, fragmentation SECONDS, gigabytes COUNT, size MEGABYTES, "
             "extents COUNT or footprint PHASE PID [PID]");
    return EXIT_SUCCESS;
}

/* What needs a machine that is set up for it: a cgroup, swap, or strict accounting of memory. The
 * script `guest` runs these. */
#include <malloc.h>

#include "../support/scenario.h"
#include "../support/sparse.h"

static const char *text_of(const char *path) {
    static char text[8 * KB];
    int fd = open(path, O_RDONLY);
    ssize_t length = read(fd, text, sizeof text - 1);
    REQUIRE(length > 0 && close(fd) == 0, "could not read %s", path);
    text[length] = '\0';
    return text;
}

static long figure_mb(const char *path, const char *label) {
    const char *line = strstr(text_of(path), label);
    MUST(line);
    return atol(line + strlen(label)) / KB;
}

/* A cgroup. Unlike RSS, its charge counts all of a huge page that has not been split, and a merged
 * page once, with its mapping. */

static const char *cgroup_file(const char *name) {
    static char path[256];
    const char *cgroup = strchr(text_of("/proc/self/cgroup"), '/');
    snprintf(path, sizeof path, "/sys/fs/cgroup%.*s/%s", (int)strcspn(cgroup, "\n"), cgroup, name);
    return path;
}

static long charge_mb(void) { return atol(text_of(cgroup_file("memory.current"))) / MB; }

/* One block in each megabyte stays. */
static void check_charge_after_free(long size) {
    enum { HEAP_MB = 200, KEPT_BY_FREE_MB = 20 };
    static void *blocks[HEAP_MB * MB / KB];
    long count = HEAP_MB * MB / size, before = charge_mb();
    for (long i = 0; i < count; i++) blocks[i] = touched(size);
    assert_in_range(charge_mb() - before, HEAP_MB - 2, 2 * HEAP_MB);
    for (long i = 0; i < count; i++)
        if (i % (MB / size)) free(blocks[i]);
    long live_mb = HEAP_MB * size / MB;
    assert_in_range(charge_mb() - before, 0, live_mb + KEPT_BY_FREE_MB + HEAP_MB / 10);
    malloc_trim(0);
    assert_in_range(charge_mb() - before, 0, live_mb + HEAP_MB / 20);
}

static void charge_falls_after_freeing_small_blocks(void) { check_charge_after_free(KB); }
static void charge_falls_after_freeing_large_blocks(void) { check_charge_after_free(128 * KB); }

static void charge_falls_after_compaction(void) {
    long before = charge_mb();
    struct cache cache = cache_new(40L * FEW_ENTRIES);
    long full = charge_mb() - before;
    cache_thin(cache);
    assert_int_equal(tenure_compact(), 0);
    cache_check(cache);
    assert_in_range(charge_mb() - before, 0, full / 2);
}

/* Swap. */

NOINLINE static void plant_and_page_out(void **page) {
    page[1] = new_block();
    unsigned char is_resident = 1;
    int reclaim = open(cgroup_file("memory.reclaim"), O_WRONLY);
    for (int tries = 0; tries < 100 && is_resident & 1; tries++) {
        MUST(write(reclaim, "16M", 3) == 3 || errno == EAGAIN);
        MUST(usleep(10 * 1000) == 0 && mincore(page, PAGE, &is_resident) == 0);
    }
    close(reclaim);
    REQUIRE(!(is_resident & 1), "the page did not go to swap");
}

static void check_root_in_swap(void **page) {
    for (int generation = 0; generation <= OLDEST; generation++) {
        plant_and_page_out(page);
        scrub();
        assert_int_equal(tenure_collect(generation), 0);
        check_block(page[1], "a page in swap");
    }
}

static void swapped_mapping(void) { check_root_in_swap(map_anonymous(PAGE, MAP_PRIVATE)); }
static void swapped_shared_memory(void) { check_root_in_swap(map_anonymous(PAGE, MAP_SHARED)); }
static void swapped_file_copy(void) { check_root_in_swap(map_new_file(PAGE, MAP_PRIVATE)); }
static void swapped_small_block(void) { check_root_in_swap(aligned_alloc(PAGE, PAGE)); }
static void swapped_large_block(void) { check_root_in_swap(aligned_alloc(PAGE, MB)); }

/* The launcher's limit is under the size of the cache, so part of that is always in swap. */
static void swapped_cache_is_collected_and_merged(void) {
    struct cache cache = cache_new(30L * FEW_ENTRIES);
    assert_true(status_number("VmSwap:") > 0);
    leak(20 * MB, BLOCK);
    assert_int_equal(tenure_collect(OLDEST), 0);
    cache_check(cache_thin(cache));
    assert_int_equal(tenure_compact(), 0);
    assert_true(statistics().merged_bytes > 0);
    cache_check(cache);
}

/* vm.overcommit_memory=2, under which the system counts every writable page that is mapped. */

static long room_mb(void) {
    MUST(atoi(text_of("/proc/sys/vm/overcommit_memory")) == 2);
    return figure_mb("/proc/meminfo", "CommitLimit:") - figure_mb("/proc/meminfo", "Committed_AS:");
}

static void strict_accounting_counts_little_at_first(void) {
    touched(BLOCK);
    assert_in_range(status_number("VmData:") / KB, 0, 16);
}

static void strict_accounting_is_reached_and_left(void) {
    static void *blocks[4096];
    long room = room_mb(), count = 0;
    while (count < COUNT(blocks) && (blocks[count] = malloc(4 * MB))) count++;
    assert_int_equal(errno, ENOMEM);
    assert_in_range(4 * count, room * 8 / 10, room);
    while (count--) free(blocks[count]);
    assert_in_range(room_mb(), room * 8 / 10, 2 * room);
}

static void strict_accounting_allows_an_endless_leak(void) {
    for (long left = 3 * room_mb(); left > 0; left -= 4) assert_non_null(malloc(4 * MB));
}

#define IN_CGROUP(limits) .launcher = "systemd-run --quiet --scope " limits
#define WITH_SWAP IN_CGROUP("-p MemoryMax=64M")
#define WITHOUT_SWAP IN_CGROUP("-p MemoryMax=400M -p MemorySwapMax=0")

static const struct scenario scenarios[] = {
    IN_EVERY_MODE(charge_falls_after_freeing_small_blocks, WITHOUT_SWAP),
    IN_EVERY_MODE(charge_falls_after_freeing_large_blocks, WITHOUT_SWAP),
    SCENARIO(charge_falls_after_compaction, MANUAL ":compact=1", WITHOUT_SWAP),
    SCENARIO(charge_falls_after_compaction, COLLECT ":compact=1", WITHOUT_SWAP),
    SCENARIO(swapped_mapping, COLLECT, WITH_SWAP),
    SCENARIO(swapped_shared_memory, COLLECT, WITH_SWAP),
    SCENARIO(swapped_file_copy, COLLECT, WITH_SWAP),
    SCENARIO(swapped_small_block, COLLECT, WITH_SWAP),
    SCENARIO(swapped_large_block, COLLECT, WITH_SWAP),
    SCENARIO(swapped_cache_is_collected_and_merged, COLLECT ":compact=1:memory_limit=1G",
             WITH_SWAP),
    IN_EVERY_MODE(strict_accounting_counts_little_at_first),
    IN_EVERY_MODE(strict_accounting_is_reached_and_left),
    SCENARIO(strict_accounting_allows_an_endless_leak, COLLECT),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

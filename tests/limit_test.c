/* Collect mode stays under a limit on memory, and its budgets count what is really in use. */
#include <malloc.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "support/scenario.h"

/* Left to its budgets, a program that frees most of what it allocates may triple its heap. */
enum { LIVE_MB = 80, LIMIT_MB = 128 };

static void *live[2 * LIMIT_MB * MB / KB];

static void keep(long megabytes) {
    for (long i = 0; i < megabytes * MB / KB; i++) {
        live[i] = touched(KB - 1);
        for (int j = 0; j < 3; j++) free(touched(2 * KB));
    }
}

static long peak_of_a_leak(size_t size) {
    keep(LIVE_MB);
    leak(400 * MB, size);
    for (long i = 0; i < LIVE_MB * MB / KB; i++) MUST(malloc_usable_size(live[i]));
    return peak_rss_mb();
}

static void without_a_limit_the_heap_passes_it(void) {
    assert_true(peak_of_a_leak(128 * KB) > LIMIT_MB);
}

static void a_leak_of_small_blocks_fits(void) { assert_in_range(peak_of_a_leak(200), 0, LIMIT_MB); }

static void a_leak_of_large_blocks_fits(void) {
    assert_in_range(peak_of_a_leak(128 * KB), 0, LIMIT_MB);
}

static void a_leak_of_huge_blocks_fits(void) {
    assert_in_range(peak_of_a_leak(12 * MB), 0, LIMIT_MB);
}

/* Survivors lie everywhere, so no page can go back and the garbage's slots must serve. */
static void scattered_garbage_fits(void) {
    enum { SIZE = 500, ENTRIES = 90 * MB / 512 };
    unsigned seed = test_seed();
    for (long i = 0; i < ENTRIES; i++) live[i] = touched(SIZE);
    for (long i = 0; i < 4L * ENTRIES; i++) live[rand_r(&seed) % ENTRIES] = touched(SIZE);
    assert_in_range(peak_rss_mb(), 0, LIMIT_MB);
    assert_in_range(statistics().collections[OLDEST], 1, 40);
}

static void too_much_live_data_does_not_thrash(void) {
    keep(2 * LIMIT_MB);
    leak(200 * MB, 128 * KB);
    assert_in_range(statistics().collections[OLDEST], 1, 20);
}

static void an_untouched_block_over_the_limit_does_not_thrash(void) {
    for (int i = 0; i < 200; i++) free(live[0] = malloc(1024 * MB));
    assert_in_range(statistics().collections[OLDEST], 0, 5);
}

static void put(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    MUST(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

/* The cgroup always has 16 MB of room, so the heap may grow by half of that between collections. */
static void fits_imitation(const char *membership, const char *limit_file, const char *charges) {
    skip_unless(mount("none", "/sys/fs/cgroup", "tmpfs", 0, NULL) == 0);
    put("membership", membership);
    skip_unless(mount("membership", "/proc/thread-self/cgroup", NULL, MS_BIND, NULL) == 0);
    MUST(chdir("/sys/fs/cgroup") == 0);
    if (strstr(membership, "memory")) MUST(mkdir("memory", 0700) == 0 && chdir("memory") == 0);
    MUST(mkdir("outer", 0700) == 0 && chdir("outer") == 0 && mkdir("inner", 0700) == 0);
    put(limit_file, "268435456\n");
    put("memory.stat", charges);
    MUST(chdir("inner") == 0);
    put(limit_file, strstr(membership, "memory") ? "9223372036854771712\n" : "max\n");
    put("memory.stat", charges);

    MUST(tenure_collect(OLDEST) == 0);
    leak(200 * MB, 128 * KB);
    assert_in_range(peak_rss_mb(), 0, 24);
}

static void the_default_is_the_limit_of_a_cgroup_above(void) {
    fits_imitation("0::/outer/inner\n", "memory.max",
                   "anon 201326592\nfile 33554432\nkernel 16777216\nshmem 16777216\n");
}

static void the_first_version_of_cgroups_serves_too(void) {
    fits_imitation("5:cpu:/\n4:memory:/outer/inner\n0::/\n", "memory.limit_in_bytes",
                   "cache 1\nrss 1\ntotal_rss 218103808\ntotal_shmem 16777216\n");
}

static void an_untouched_block_earns_no_budget(void) {
    *(char *)(live[0] = calloc(2048, MB)) = 1;
    leak(400 * MB, 100 * KB);
    assert_in_range(peak_rss_mb(), 0, 100);
}

#define LIMITED COLLECT ":memory_limit=128M"

static const struct scenario scenarios[] = {
    SCENARIO(without_a_limit_the_heap_passes_it, COLLECT),
    SCENARIO(a_leak_of_small_blocks_fits, LIMITED),
    SCENARIO(a_leak_of_large_blocks_fits, LIMITED),
    SCENARIO(a_leak_of_huge_blocks_fits, LIMITED),
    SCENARIO(scattered_garbage_fits, LIMITED),
    SCENARIO(too_much_live_data_does_not_thrash, LIMITED,
             .errors = "tenure: live data does not fit: after a full collection the process uses "
                       "[0-9]+ MB of its limit of 128 MB\n"),
    SCENARIO(an_untouched_block_over_the_limit_does_not_thrash, LIMITED),
    SCENARIO(the_default_is_the_limit_of_a_cgroup_above, COLLECT, .launcher = "unshare -rm"),
    SCENARIO(the_first_version_of_cgroups_serves_too, COLLECT, .launcher = "unshare -rm"),
    SCENARIO(an_untouched_block_earns_no_budget, COLLECT),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

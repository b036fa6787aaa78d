/* What the heap does only to save memory or page faults, and so could stop doing unnoticed. */
#include "support/scenario.h"
#include <malloc.h>

enum { SIZE = KB, SPIKE = 40 * MB, BLOCKS = 128 * MB / SIZE };

static void *blocks[BLOCKS];

static void allocate(long bytes) {
    for (long i = 0; i < bytes / SIZE; i++) blocks[i] = touched(SIZE);
}

static uint64_t committed_after_spike(void) {
    allocate(SPIKE);
    for (int i = 0; i < SPIKE / SIZE; i++) free(blocks[i]);
    return statistics().committed_bytes;
}

static void memory_that_is_needed_again_and_again_stays(void) {
    assert_in_range(committed_after_spike(), 0, SPIKE * 3 / 4);
    for (int i = 0; i < 3; i++) committed_after_spike();
    assert_in_range(committed_after_spike(), SPIKE, 2 * SPIKE);
}

static void free_pages_between_survivors_are_returned(void) {
    allocate(128 * MB);
    for (int i = 0; i < BLOCKS; i++)
        if (i % 32) free(blocks[i]);
    assert_in_range(statistics().committed_bytes, 0, 80 * MB);
}

static void single_free_pages_go_back_during_light_work(void) {
    allocate(64 * MB);
    for (int i = 0; i < 64 * MB / SIZE; i++)
        if (i % 8) free(blocks[i]);
    for (int rounds = 0; statistics().committed_bytes > 40 * MB; rounds++) {
        assert_in_range(rounds, 0, 3000);
        for (int i = 0; i < 100; i++) free(touched(100));
        usleep(10000);
    }
}

static void small_blocks_reuse_freed_large_ones(void) {
    for (int i = 0; i < 16; i++) blocks[i] = touched(120 * KB);
    for (int i = 0; i < 16; i++) free(blocks[i]);
    uint64_t before = statistics().committed_bytes;
    allocate(MB);
    assert_in_range(statistics().committed_bytes, 0, before + MB / 4);
}

static void *leak_16_megabytes(void *unused) {
    leak(16 * MB, SIZE);
    return unused;
}

static void a_thread_fills_the_gaps_that_another_left(void) {
    allocate(32 * MB);
    for (int i = 0; i < 32 * MB / SIZE; i += 2) free(blocks[i]);
    uint64_t before = statistics().committed_bytes;
    join(start_thread(leak_16_megabytes, NULL));
    assert_in_range(statistics().committed_bytes, 0, before + 8 * MB);
}

/* A copy would make every page resident. */
static void realloc_moves_the_pages_of_a_big_block(void) {
    char *block = fill(malloc(64 * MB), PAGE);
    uintptr_t old = hide(block);
    blocks[0] = malloc(64 * MB);
    block = realloc(block, 128 * MB);
    assert_true(hide(block) != old && intact(block, PAGE));
    assert_in_range(peak_rss_mb(), 0, 32);
}

/* Or the pointers of a slot's last owner would keep garbage alive. */
static void a_recycled_slot_is_clear(void) {
    for (size_t size = 8; size < 85000; size += size / 4) {
        for (int round = 0; round < 2; round++) {
            void *block = malloc(size);
            __asm__ volatile("" : "+r"(block)); /* to an analyser, its bytes are garbage */
            assert_true(is_all(block, 0, size));
            free(memset(block, 0xEE, size));
        }
    }
}

/* The loop never leaves the thread's cache, and ends as soon as the memory has gone. */
static void what_lies_unused_goes_back_during_light_work(void) {
    for (int i = 0; i < 5; i++) committed_after_spike();
    assert_in_range(committed_after_spike(), SPIKE, 2 * SPIKE);
    for (int rounds = 0; rss_mb() > 12; rounds++) {
        assert_in_range(rounds, 0, 3000);
        for (int i = 0; i < 100; i++) free(touched(100));
        usleep(10000);
    }
}

static sem_t has_freed;

static void *spike_and_idle(void *seed) {
    unsigned state = (unsigned)(uintptr_t)seed;
    int count = 0;
    for (long total = 0, size; total < 4 * MB; total += size)
        blocks[count++] = touched(size = 16 + rand_r(&state) % (80000 >> rand_r(&state) % 8));
    while (count) free(blocks[--count]);
    sem_post(&has_freed);
    for (;;) pause();
    return NULL;
}

static void idle_threads_keep_little(void) {
    MUST(sem_init(&has_freed, 0, 0) == 0);
    for (uintptr_t i = 0; i < 200; i++) {
        start_thread(spike_and_idle, (void *)i);
        await(&has_freed);
    }
    malloc_trim(0);
    assert_in_range(statistics().committed_bytes, 0, 200 * 128 * KB);
}

static void a_big_block_after_filled_ones_stays_untouched(void) {
    for (int i = 0; i < 3; i++) free(touched(64 * MB));
    blocks[0] = touched(16 * MB);
    for (long size = 64 * MB; size <= 1024 * MB; size *= 4) {
        long before = rss_mb();
        *(char *)(blocks[1] = malloc(size)) = 1;
        assert_in_range(rss_mb() - before, 0, 6);
    }
}

static void reused_sparse_callocs_stay_untouched(void) {
    unsigned seed = 1;
    for (long most = 60 * KB; most < 8 * MB; most *= 10) {
        for (int i = 0; i < 2000; i++) {
            void **place = &blocks[rand_r(&seed) % 100];
            free(*place);
            *(char *)(*place = calloc(most / 3 + rand_r(&seed) % (most / 3 * 2), 1)) = 1;
        }
    }
    assert_in_range(peak_rss_mb(), 0, 32);
}

/* The kernel's flags for the mapping that holds an address. */
static bool has_mapping_flag(const void *address, const char *flag) {
    char line[256];
    bool is_inside = false, has_flag = false;
    FILE *mappings = fopen("/proc/self/smaps", "r");
    for (uintptr_t start, end; fgets(line, sizeof line, mappings);) {
        if (sscanf(line, "%lx-%lx", &start, &end) == 2)
            is_inside = (uintptr_t)address - start < end - start;
        if (is_inside && !strncmp(line, "VmFlags:", 8)) has_flag = strstr(line, flag);
    }
    fclose(mappings);
    return has_flag;
}

static void a_big_table_is_left_to_the_system_policy(void) {
    skip_unless(access("/sys/kernel/mm/transparent_hugepage", F_OK) == 0);
    char *table = calloc(64 * MB, 1), *middle = table + 32 * MB;
    assert_true(has_mapping_flag(touched(100), " nh"));
    assert_false(has_mapping_flag(middle, " nh") || has_mapping_flag(middle, " hg"));
    free(table);
}

/* The kernel keeps all of a huge page until it has been split, whatever RSS says. */
static void survivors_in_huge_pages(void) {
    allocate(32 * MB);
    for (int i = 0; i < 32 * MB / SIZE; i++)
        if (i % 500) free(blocks[i]);
    malloc_trim(0);
}

static void has_split_them(const struct outcome *outcome) {
    assert_success(outcome);
    assert_success(process_run("test $(grep -c MADV_COLD calls) -ge $(grep -c MADV_HUGEPAGE calls) "
                               "&& grep -q MADV_COLD calls"));
}

static void a_dense_heap(void) { allocate(32 * MB); }

/* Whether the kernel then has one to give is its own affair. */
static bool asked_for_huge_pages(const struct outcome *outcome) {
    assert_success(outcome);
    return process_run("grep -q MADV_HUGEPAGE calls")->status == 0;
}

static void has_asked(const struct outcome *outcome) { assert_true(asked_for_huge_pages(outcome)); }
static void has_not(const struct outcome *outcome) { assert_false(asked_for_huge_pages(outcome)); }

#define STRACE "strace -qq -e trace=madvise -o calls"

static const struct scenario scenarios[] = {
    SCENARIO(memory_that_is_needed_again_and_again_stays, MANUAL),
    SCENARIO(free_pages_between_survivors_are_returned, MANUAL),
    SCENARIO(a_thread_fills_the_gaps_that_another_left, MANUAL),
    IN_EVERY_MODE(realloc_moves_the_pages_of_a_big_block),
    SCENARIO(a_recycled_slot_is_clear, COLLECT),
    SCENARIO(single_free_pages_go_back_during_light_work, MANUAL),
    SCENARIO(small_blocks_reuse_freed_large_ones, MANUAL),
    SCENARIO(what_lies_unused_goes_back_during_light_work, MANUAL),
    SCENARIO(idle_threads_keep_little, MANUAL),
    IN_EVERY_MODE(a_big_block_after_filled_ones_stays_untouched),
    SCENARIO(reused_sparse_callocs_stay_untouched, MANUAL),
    SCENARIO(a_big_table_is_left_to_the_system_policy, MANUAL),
    SCENARIO(survivors_in_huge_pages, MANUAL, .launcher = STRACE, .check = has_split_them),
    SCENARIO(a_dense_heap, MANUAL, .launcher = STRACE, .check = has_asked),
    SCENARIO(a_dense_heap, MANUAL ":huge_pages=0", .launcher = STRACE, .check = has_not),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

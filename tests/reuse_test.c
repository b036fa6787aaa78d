/* What the heap does only to save memory or page faults, and so could stop doing unnoticed. */
#include "support/scenario.h"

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
    SCENARIO(a_dense_heap, MANUAL, .launcher = STRACE, .check = has_asked),
    SCENARIO(a_dense_heap, MANUAL ":huge_pages=0", .launcher = STRACE, .check = has_not),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

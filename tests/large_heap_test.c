/* The large object heap splits, coalesces and resizes in place. */
#include "support/scenario.h"

enum { SIZE = 200 * KB, RUN = 4 };

static char *blocks[32];

static int by_address(const void *left, const void *right) {
    uintptr_t first = *(const uintptr_t *)left, second = *(const uintptr_t *)right;
    return (first > second) - (first < second);
}

/* Returns RUN live blocks that lie side by side. */
static char **neighbours(void) {
    for (int i = 0; i < COUNT(blocks); i++) blocks[i] = fill(touched(SIZE), SIZE);
    qsort(blocks, COUNT(blocks), sizeof *blocks, by_address);
    for (int i = 0; i + RUN <= COUNT(blocks); i++)
        if (blocks[i + RUN - 1] - blocks[i] < (long)RUN * SIZE) return &blocks[i];
    die("no %d large blocks are neighbours", RUN);
}

/* Other free space may be used first, but the heap must not grow while this gap would do. */
static void assert_gap_is_reused(const char *start, const char *end, size_t size) {
    uint64_t reserved = statistics().reserved_bytes;
    for (;;) {
        char *block = malloc(size);
        assert_non_null(block);
        if (block >= start && block + size <= end) return;
        assert_int_equal(statistics().reserved_bytes, reserved);
    }
}

static void realloc_grows_into_a_free_neighbour(void) {
    char **run = neighbours();
    free(run[1]);
    assert_ptr_equal(realloc(run[0], 2L * SIZE - PAGE), run[0]);
    assert_true(intact(run[0], SIZE));
    memset(run[0], 0, 2L * SIZE - PAGE);
    assert_true(intact(run[2], SIZE));
}

static void realloc_moves_past_a_live_neighbour(void) {
    char **run = neighbours(), *grown = realloc(run[0], 2L * SIZE);
    assert_true(grown && intact(grown, SIZE));
    memset(grown, 0, 2L * SIZE);
    assert_true(intact(run[1], SIZE));
}

static void realloc_shrinks_in_place_and_frees_the_tail(void) {
    char *block = fill(touched(4L * SIZE), SIZE);
    uint64_t before = statistics().live_bytes;
    assert_ptr_equal(realloc(block, SIZE), block);
    assert_true(intact(block, SIZE));
    assert_in_range(statistics().live_bytes, SIZE, before - 2L * SIZE);
    assert_ptr_equal(realloc(block, 4L * SIZE), block);
}

static void free_neighbours_coalesce(void) {
    char **run = neighbours();
    free(run[0]);
    free(run[2]);
    free(run[1]);
    assert_gap_is_reused(run[0], run[3], 5L * SIZE / 2);
    assert_true(intact(run[3], SIZE));
}

static void a_free_block_is_split(void) {
    char *whole = touched(4L * SIZE), *volatile fence = touched(SIZE);
    free(whole);
    for (int i = 0; i < 3; i++) assert_gap_is_reused(whole, whole + 4L * SIZE + PAGE, SIZE);
    assert_true(is_all(fence, 0xEE, SIZE));
}

static void a_growing_buffer_seldom_moves(void) {
    char *buffer = fill(touched(SIZE), SIZE);
    int moves = 0, steps = 0;
    for (size_t size = SIZE; size < 16 * MB; size += PAGE, steps++) {
        uintptr_t before = (uintptr_t)buffer;
        buffer = realloc(buffer, size);
        assert_non_null(buffer);
        moves += (uintptr_t)buffer != before;
    }
    assert_true(intact(buffer, SIZE));
    assert_in_range(moves, 0, steps / 20);
}

static const struct scenario scenarios[] = {
    IN_EVERY_MODE(realloc_grows_into_a_free_neighbour),
    IN_EVERY_MODE(realloc_moves_past_a_live_neighbour),
    IN_EVERY_MODE(realloc_shrinks_in_place_and_frees_the_tail),
    IN_EVERY_MODE(a_growing_buffer_seldom_moves),
    SCENARIO(free_neighbours_coalesce, MANUAL),
    SCENARIO(a_free_block_is_split, MANUAL),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

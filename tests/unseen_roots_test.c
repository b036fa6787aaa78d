/* Pointers that the collector cannot see. It stops reclaiming and says why, once, unless the
 * program has shown it where they are. */
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sys/syscall.h>

#include "support/scenario.h"

#define RECLAIMING_NOTHING(reason) "tenure: reclaiming nothing: [^\n]*" reason "[^\n]*\n"
#define HIDES_POINTERS(function)                                                             \
    "tenure: " function "\\(0x[0-9a-f]+\\): the collector had reclaimed this block, so the " \
    "program hides pointers; reclaiming stops\n"

/* Covers /proc in a mount namespace that only the scenario is in. */
#define WITHOUT_PROC "unshare -rm sh -c 'mount -t tmpfs none /proc && exec \"$@\"' sh"

enum { BATCH = 100, STRAYS = 10 };

static uintptr_t hidden[BATCH];

NOINLINE static void hide_batch(size_t size) {
    for (int i = 0; i < BATCH; i++) hidden[i] = hide(fill(touched(size), size));
}

static void assert_nothing_is_reclaimed(void) {
    struct tenure_statistics before = statistics();
    hide_batch(BLOCK);
    scrub();
    leak(64 * MB, BLOCK);
    for (int generation = 0; generation <= OLDEST; generation++)
        assert_fails(tenure_collect(generation), -1, EAGAIN);
    for (int i = 0; i < BATCH; i++) check_block(reveal(hidden[i]), "a hidden pointer");
    assert_int_equal(statistics().reclaimed_bytes, before.reclaimed_bytes);
    assert_true(statistics().skipped_collections >=
                before.skipped_collections + TENURE_GENERATIONS);
}

static void io_uring_stops_reclaiming(void) {
    assert_int_equal(tenure_collect(0), 0);
    skip_unless(syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0}) >= 0);
    assert_nothing_is_reclaimed();
}

static void kernel_aio_stops_reclaiming(void) {
    assert_int_equal(tenure_collect(0), 0);
    skip_unless(syscall(SYS_io_setup, 4, &(aio_context_t){0}) == 0);
    assert_nothing_is_reclaimed();
}

static void a_missing_proc_stops_reclaiming(void) { assert_nothing_is_reclaimed(); }

/* Leaves only reclaimed blocks in `hidden`, and returns their number. */
static int lose_hidden_blocks(size_t size) {
    hide_batch(size);
    scrub();
    assert_int_equal(tenure_collect(OLDEST), 0);
    int lost = 0;
    for (int i = 0; i < BATCH; i++)
        if (is_reclaimed(reveal(hidden[i]))) hidden[lost++] = hidden[i];
    assert_in_range(lost, BATCH - STRAYS, BATCH);
    return lost;
}

static void free_lost_blocks(size_t size) {
    for (int i = lose_hidden_blocks(size); i-- > 0;) free(reveal(hidden[i]));
    assert_nothing_is_reclaimed();
}

static void freeing_a_reclaimed_small_block_stops_reclaiming(void) { free_lost_blocks(BLOCK); }
static void freeing_a_reclaimed_large_block_stops_reclaiming(void) { free_lost_blocks(100 * KB); }

static void resizing_a_reclaimed_block_stops_reclaiming(void) {
    lose_hidden_blocks(BLOCK);
    free(realloc(reveal(hidden[0]), 4 * BLOCK));
    assert_nothing_is_reclaimed();
}

/* The addresses are only in a file, of which the result is a view that is not scanned. */
NOINLINE static void **plant_batch(const char *path) {
    int file = creat(path, 0600);
    for (int i = 0; i < BATCH; i++)
        MUST(write(file, &(void *){new_block()}, sizeof(void *)) == sizeof(void *));
    void *view = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
    MUST(view != MAP_FAILED);
    return view;
}

NOINLINE static int survivors(void **slots) {
    int count = 0;
    for (int i = 0; i < BATCH; i++) count += !is_reclaimed(slots[i]);
    return count;
}

static void added_roots_count_until_removed(void) {
    void **first = plant_batch("first"), **second = plant_batch("second");
    assert_int_equal(tenure_add_roots(first, BATCH * sizeof *first), 0);
    assert_int_equal(tenure_add_roots(second, BATCH * sizeof *second), 0);
    for (int generation = 0; generation <= OLDEST; generation++) {
        scrub();
        assert_int_equal(tenure_collect(generation), 0);
        assert_int_equal(survivors(first) + survivors(second), 2 * BATCH);
    }
    assert_int_equal(tenure_remove_roots(first, BATCH * sizeof *first), 0);
    scrub();
    assert_int_equal(tenure_collect(OLDEST), 0);
    assert_in_range(survivors(first), 0, STRAYS);
    assert_int_equal(survivors(second), BATCH);

    assert_int_equal(munmap(second, PAGE), 0);
    assert_int_equal(tenure_collect(OLDEST), 0);
}

static void root_ranges_are_checked(void) {
    static char bytes[5000];
    assert_fails(tenure_add_roots(bytes, SIZE_MAX), -1, EINVAL);
    assert_fails(tenure_remove_roots(bytes, 1), -1, EINVAL);
    for (int i = 0; i < COUNT(bytes); i++) assert_int_equal(tenure_add_roots(&bytes[i], 1), 0);
    for (int i = 0; i < COUNT(bytes); i++) assert_int_equal(tenure_remove_roots(&bytes[i], 1), 0);
    assert_fails(tenure_remove_roots(bytes, 1), -1, EINVAL);
}

static void each_range_is_removed_as_often_as_it_was_added(void) {
    static char bytes[400];
    static int times_added[COUNT(bytes)][2];
    unsigned seed = test_seed();
    for (int step = 0; step < 100000; step++) {
        int at = rand_r(&seed) % (COUNT(bytes) - 1), size = 1 + rand_r(&seed) % 2;
        int *times = &times_added[at][size - 1];
        if (rand_r(&seed) % 100 < (step < 50000 ? 60 : 30)) {
            assert_int_equal(tenure_add_roots(&bytes[at], size), 0);
            ++*times;
        } else {
            assert_int_equal(tenure_remove_roots(&bytes[at], size), *times ? 0 : -1);
            *times -= *times != 0;
        }
    }
}

static const struct scenario scenarios[] = {
    SCENARIO(each_range_is_removed_as_often_as_it_was_added, COLLECT),
    SCENARIO(io_uring_stops_reclaiming, COLLECT, .errors = RECLAIMING_NOTHING("io_uring")),
    SCENARIO(kernel_aio_stops_reclaiming, COLLECT, .errors = RECLAIMING_NOTHING("(AIO|aio)")),
    SCENARIO(a_missing_proc_stops_reclaiming, COLLECT, .launcher = WITHOUT_PROC,
             .errors = RECLAIMING_NOTHING("/proc")),
    SCENARIO(freeing_a_reclaimed_small_block_stops_reclaiming, COLLECT,
             .errors = HIDES_POINTERS("free")),
    SCENARIO(freeing_a_reclaimed_large_block_stops_reclaiming, COLLECT,
             .errors = HIDES_POINTERS("free")),
    SCENARIO(resizing_a_reclaimed_block_stops_reclaiming, COLLECT,
             .errors = HIDES_POINTERS("realloc")),
    SCENARIO(added_roots_count_until_removed, COLLECT),
    IN_EVERY_MODE(root_ranges_are_checked),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

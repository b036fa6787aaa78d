/* Automatic collections reclaim nothing until much is unreachable. */
#include "support/scenario.h"

#define HIDES_POINTERS(function)                                                              \
    "tenure: " function "\\(0x[0-9a-f]+\\): the collector had found this block unreachable, " \
    "so the program hides pointers; reclaiming stops\n"

enum { BATCH = 20, LARGE = 100 * KB };

static uintptr_t hidden[BATCH];
static void *volatile live;

NOINLINE static void hide_batch(size_t size) {
    for (int i = 0; i < BATCH; i++) hidden[i] = hide(fill(touched(size), size));
}

static size_t collections(int youngest) {
    size_t count = 0;
    for (int each = youngest; each <= OLDEST; each++) count += statistics().collections[each];
    return count;
}

/* Keeps all that it allocates, until a collection of at least this generation has come. */
static void grow_until_collected(int generation) {
    scrub();
    for (size_t before = collections(generation); collections(generation) == before;) {
        for (int i = 0; i < 1000; i++) {
            void **node = touched(BLOCK);
            *node = live;
            live = node;
        }
    }
}

static void a_program_that_does_not_leak_loses_nothing(void) {
    hide_batch(BLOCK);
    grow_until_collected(0);
    grow_until_collected(OLDEST);
    for (int i = 0; i < BATCH; i++) check_block(reveal(hidden[i]), "a hidden pointer");
    assert_int_equal(statistics().reclaimed_bytes, 0);
}

NOINLINE static void hang_new_blocks_on_hidden(void *volatile *revealed) {
    for (int i = 0; i < BATCH; i++) *(void **)(revealed[i] = reveal(hidden[i])) = new_block();
}

static void a_suspect_that_is_found_again_keeps_its_blocks(void) {
    static void *volatile revealed[BATCH];
    hide_batch(BLOCK);
    grow_until_collected(0);
    hang_new_blocks_on_hidden(revealed);
    scrub();
    for (int generation = 0; generation <= OLDEST; generation++)
        assert_int_equal(tenure_collect(generation), 0);
    for (int i = 0; i < BATCH; i++) check_block(*(void **)revealed[i], "a suspect");
}

static void small_leaks_add_up(void) {
    leak(5 * MB, BLOCK);
    grow_until_collected(0);
    assert_int_equal(statistics().reclaimed_bytes, 0);
    leak(5 * MB, BLOCK);
    grow_until_collected(OLDEST);
    assert_in_range(statistics().reclaimed_bytes, 9 * MB, 12 * MB);
}

static void a_requested_collection_counts_too(void) {
    leak(7 * MB, BLOCK);
    leak(3 * MB, LARGE);
    scrub();
    assert_int_equal(tenure_collect(OLDEST), 0);
    size_t before = statistics().reclaimed_bytes;
    leak(MB, BLOCK);
    grow_until_collected(0);
    assert_true(statistics().reclaimed_bytes > before + MB / 2);
}

static void a_requested_collection_reclaims_suspects(void) {
    leak(MB, BLOCK);
    grow_until_collected(0);
    assert_int_equal(tenure_collect(OLDEST), 0);
    assert_in_range(statistics().reclaimed_bytes, MB - 64 * KB, 2 * MB);
}

static void a_program_with_objects_is_reclaimed_at_once(void) {
    assert_non_null(tenure_layout_new(BLOCK, NULL, 0));
    leak(MB, BLOCK);
    grow_until_collected(0);
    assert_in_range(statistics().reclaimed_bytes, MB - 64 * KB, 2 * MB);
}

static void assert_reclaiming_has_stopped(void) {
    leak(40 * MB, BLOCK);
    assert_fails(tenure_collect(OLDEST), -1, EAGAIN);
    assert_int_equal(statistics().reclaimed_bytes, 0);
}

static void free_suspects(size_t size, int generation) {
    hide_batch(size);
    grow_until_collected(generation);
    for (int i = 0; i < BATCH; i++) free(reveal(hidden[i]));
    assert_reclaiming_has_stopped();
}

static void freeing_a_small_suspect_stops_reclaiming(void) { free_suspects(BLOCK, 0); }
static void freeing_a_large_suspect_stops_reclaiming(void) { free_suspects(LARGE, OLDEST); }

static void resizing_a_suspect_stops_reclaiming(void) {
    hide_batch(BLOCK);
    grow_until_collected(0);
    for (int i = 0; i < BATCH; i++) check_block(realloc(reveal(hidden[i]), BLOCK + 1), "realloc");
    assert_reclaiming_has_stopped();
}

static const struct scenario scenarios[] = {
    SCENARIO(a_program_that_does_not_leak_loses_nothing, COLLECT ":verify=1"),
    SCENARIO(a_suspect_that_is_found_again_keeps_its_blocks, COLLECT ":verify=1"),
    SCENARIO(small_leaks_add_up, COLLECT),
    SCENARIO(a_requested_collection_counts_too, COLLECT),
    SCENARIO(a_requested_collection_reclaims_suspects, COLLECT),
    SCENARIO(a_program_with_objects_is_reclaimed_at_once, COLLECT),
    SCENARIO(freeing_a_small_suspect_stops_reclaiming, COLLECT, .errors = HIDES_POINTERS("free")),
    SCENARIO(freeing_a_large_suspect_stops_reclaiming, COLLECT, .errors = HIDES_POINTERS("free")),
    SCENARIO(resizing_a_suspect_stops_reclaiming, COLLECT, .errors = HIDES_POINTERS("realloc")),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

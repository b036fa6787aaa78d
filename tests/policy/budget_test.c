/* When collections come, on an imaginary heap. */
#include "gc/budget.h"
#include "os/clock.h"
#include "policy.h"

#define FIRST_YOUNG (8 * MIB)
#define LEAST_YOUNG (4 * MIB)
#define LEAST_HEADROOM (28 * MIB)

static struct budget budget;
static struct heap_size heap;

static int start_afresh(void **state) {
    (void)state;
    budget_init(&budget);
    heap = (struct heap_size){0};
    return 0;
}

static void allocate(size_t small_bytes, size_t large_bytes) {
    heap.small_bytes += small_bytes;
    heap.large_bytes += large_bytes;
    heap.allocated_bytes += small_bytes + large_bytes;
}

static void collect(struct outcome outcome) {
    budget_note_start(&budget, heap);
    heap.small_bytes -= outcome.reclaimed_bytes;
    heap.swept_small_bytes += outcome.reclaimed_bytes;
    budget_note_outcome(&budget, heap, &outcome);
}

static void collect_garbage(struct outcome outcome) {
    allocate(outcome.reclaimed_bytes = MIB, 0);
    collect(outcome);
}

static int due(void) { return budget_due(&budget, heap); }

/* It takes exactly this much in small blocks. */
static void assert_due_after(size_t bytes, int generation) {
    allocate(bytes - 1, 0);
    assert_int_equal(due(), NOTHING_DUE);
    allocate(1, 0);
    assert_int_equal(due(), generation);
}

TEST(the_first_collection_is_young) { assert_due_after(FIRST_YOUNG + 1, 0); }

TEST(only_a_notable_overhead_earns_a_rest) {
    assert_int_equal(budget_rest(&(struct outcome){0}, MILLISECOND), 0);
    assert_int_equal(budget_rest(&(struct outcome){0}, 10 * MILLISECOND), 40 * MILLISECOND);
    assert_int_equal(budget_rest(&(struct outcome){.scanned_bytes = GIB}, 100 * MILLISECOND), 0);
}

TEST(a_rest_ends_at_a_quarter_of_what_was_reclaimed) {
    allocate(50 * MIB, 50 * MIB - 1);
    assert_true(budget_may_rest(&budget, heap, 400 * MIB));
    allocate(0, 1);
    assert_false(budget_may_rest(&budget, heap, 400 * MIB));
}

TEST(large_blocks_bring_only_a_full_collection) {
    allocate(0, LEAST_HEADROOM - 1);
    assert_int_equal(due(), NOTHING_DUE);
    allocate(0, 1);
    assert_int_equal(due(), OLDEST);
}

TEST(the_last_of_the_headroom_goes_to_a_full_collection) {
    allocate(0, LEAST_HEADROOM - 6 * MIB);
    assert_due_after(6 * MIB, OLDEST);
}

TEST(growth_counts_from_the_lowest_point) {
    allocate(100 * MIB, 0);
    collect((struct outcome){.generation = OLDEST});
    heap.small_bytes = 10 * MIB;
    assert_int_equal(due(), NOTHING_DUE);
    assert_due_after(FIRST_YOUNG + 1, 0);
    allocate(0, 20 * MIB);
    assert_int_equal(due(), OLDEST);
}

TEST(a_sweep_does_not_hide_what_is_allocated_meanwhile) {
    allocate(6 * MIB, 0);
    budget_note_start(&budget, heap);
    allocate(2 * MIB, 0);
    heap.small_bytes -= heap.swept_small_bytes = 6 * MIB;
    budget_note_outcome(&budget, heap,
                        &(struct outcome){.generation = OLDEST, .reclaimed_bytes = 6 * MIB});
    assert_due_after(FIRST_YOUNG - 2 * MIB + 1, 0);
}

TEST(headroom_is_seven_tenths_of_the_work) {
    collect_garbage((struct outcome){.generation = OLDEST,
                                     .marked_bytes = {8 * MIB, 20 * MIB, 30 * MIB},
                                     .scanned_bytes = 40 * MIB,
                                     .thread_count = 8,
                                     .mapping_count = 256});
    assert_int_equal(budget.headroom, 70 * MIB);
    collect_garbage((struct outcome){.generation = OLDEST, .scanned_bytes = MIB});
    assert_int_equal(budget.headroom, LEAST_HEADROOM);
}

TEST(the_young_budget_is_eight_times_the_work_within_limits) {
    const size_t steps[][2] = {{1280 * KIB, 10 * MIB}, {0, 5 * MIB},
                               {0, LEAST_YOUNG},       {GIB, 8 * MIB},
                               {GIB, 16 * MIB},        {GIB, LEAST_HEADROOM / 3 * 2}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        collect_garbage((struct outcome){.scanned_bytes = steps[i][0]});
        assert_int_equal(budget.young, steps[i][1]);
    }
}

TEST(a_big_heap_is_work_even_if_nothing_is_scanned) {
    allocate(0, 1280 * MIB);
    collect_garbage((struct outcome){0});
    assert_int_equal(budget.young, 10 * MIB);
}

TEST(survivors_are_no_reason_to_wait_while_nothing_dies) {
    allocate(FIRST_YOUNG, 0);
    collect((struct outcome){.marked_bytes = {FIRST_YOUNG},
                             .scanned_bytes = 5 * FIRST_YOUNG + 768 * KIB});
    assert_int_equal(budget.young, 6 * MIB);
}

TEST(generation_1_is_due_when_it_holds_half_a_budget) {
    collect_garbage((struct outcome){.marked_bytes = {8 * MIB}});
    assert_due_after(16 * MIB + 1, 0);
    heap.small_bytes = 0;
    collect_garbage((struct outcome){.marked_bytes = {1}, .scanned_bytes = 2 * MIB - 1});
    assert_due_after(16 * MIB + 1, 1);
}

TEST(generation_1_is_due_after_eight_young_collections_unless_empty) {
    for (size_t survivors = 0; survivors <= 1; survivors++) {
        start_afresh(NULL);
        for (int count = 1; count <= 8; count++) {
            collect_garbage((struct outcome){.marked_bytes = {survivors}});
            assert_due_after(LEAST_YOUNG + 1, survivors && count == 8);
            heap.small_bytes = 0;
        }
    }
}

TEST(forced_collections_reach_every_generation) {
    for (const char *expected = "000100010002000100010002"; *expected; expected++) {
        unsigned generation = budget_forced_generation(&budget);
        assert_int_equal(generation, *expected - '0');
        collect_garbage((struct outcome){.generation = generation});
    }
}

/* A full collection pauses for one nanosecond for each byte of headroom. */
static const struct outcome full = {.generation = OLDEST, .pause = LEAST_HEADROOM};

/* Returns how many full collections follow two young ones with this pause. */
static int fulls_after_young_pauses(uint64_t pause) {
    collect_garbage(full);
    for (int i = 0; i < 2; i++)
        collect_garbage((struct outcome){.scanned_bytes = GIB, .pause = pause});
    int fulls = 0;
    for (allocate(LEAST_HEADROOM, 0); due() == OLDEST && fulls < 1000; fulls++) {
        heap.small_bytes = 0;
        collect_garbage(full);
        allocate(LEAST_HEADROOM, 0);
    }
    heap.small_bytes = 0;
    return fulls;
}

TEST(young_collections_that_do_not_pay_are_tried_ever_later) {
    /* The first run has a bigger budget still to try. */
    const int runs[] = {0, 8, 16, 32, 64, 64};
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        assert_int_equal(fulls_after_young_pauses(GIB), runs[i]);
}

TEST(a_young_pause_counts_for_a_quarter_more) {
    uint64_t break_even = LEAST_HEADROOM / 3 * 2 * 4 / 5;
    for (int i = 0; i < 2; i++) assert_int_equal(fulls_after_young_pauses(break_even - KIB), 0);
    assert_int_equal(fulls_after_young_pauses(break_even + KIB), 8);
}

TEST(a_program_that_frees_and_only_grows_gets_rare_full_collections) {
    allocate(100 * MIB, 0);
    heap.small_bytes = 70 * MIB;
    collect((struct outcome){.generation = OLDEST, .marked_bytes = {70 * MIB}});
    assert_due_after(140 * MIB, OLDEST);
}

TEST(a_program_that_frees_little_keeps_its_young_collections) {
    allocate(100 * MIB, 0);
    heap.small_bytes = 80 * MIB;
    collect((struct outcome){.generation = OLDEST, .marked_bytes = {80 * MIB}});
    assert_due_after(FIRST_YOUNG + 1, 1);
}

TEST(a_skipped_collection_doubles_the_wait) {
    allocate(FIRST_YOUNG + 1, 200 * MIB);
    budget_note_skipped(&budget, heap);
    assert_int_equal(budget.headroom, 104 * MIB);
    assert_due_after(2 * FIRST_YOUNG + 1, 0);
}

static struct outcome random_outcome(int generation) {
    return (struct outcome){.generation = generation,
                            .marked_bytes = {random_amount(28), random_amount(28)},
                            .scanned_bytes = random_amount(36),
                            .thread_count = random_amount(12),
                            .mapping_count = random_amount(16),
                            .pause = random_amount(32),
                            .reclaimed_bytes = random_below(heap.small_bytes + 1)};
}

static void take_random_step(void) {
    allocate(random_amount(30), random_amount(30));
    if (!random_below(4)) heap.small_bytes = random_below(heap.small_bytes + 1);
    if (!random_below(4)) heap.large_bytes = random_below(heap.large_bytes + 1);
    int generation = due();
    if (generation == NOTHING_DUE) return;
    assert_in_range(generation, 0, OLDEST);
    if (random_below(10))
        collect(random_outcome(generation));
    else
        budget_note_skipped(&budget, heap);
    /* Or a program that allocates nothing more would be stopped again and again. */
    if (generation == OLDEST) assert_int_equal(due(), NOTHING_DUE);
}

TEST(after_any_history_growth_is_bounded_and_freeing_is_free) {
    for (int step = 0; step < 100000; step++) {
        size_t young = budget.young;
        take_random_step();
        assert_in_range(budget.young, LEAST_YOUNG, 2 * young);
        assert_true(budget.headroom >= LEAST_HEADROOM);

        int now = due();
        struct budget copy = budget;
        struct heap_size later = heap;
        later.allocated_bytes += random_amount(40);
        assert_int_equal(budget_due(&copy, later), now);
        later.small_bytes += budget.headroom + 1;
        assert_int_not_equal(budget_due(&copy, later), NOTHING_DUE);
        later.large_bytes += budget.headroom;
        assert_int_equal(budget_due(&copy, later), OLDEST);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_first_collection_is_young, start_afresh),
        cmocka_unit_test(only_a_notable_overhead_earns_a_rest),
        cmocka_unit_test_setup(a_rest_ends_at_a_quarter_of_what_was_reclaimed, start_afresh),
        cmocka_unit_test_setup(large_blocks_bring_only_a_full_collection, start_afresh),
        cmocka_unit_test_setup(the_last_of_the_headroom_goes_to_a_full_collection, start_afresh),
        cmocka_unit_test_setup(growth_counts_from_the_lowest_point, start_afresh),
        cmocka_unit_test_setup(a_sweep_does_not_hide_what_is_allocated_meanwhile, start_afresh),
        cmocka_unit_test_setup(headroom_is_seven_tenths_of_the_work, start_afresh),
        cmocka_unit_test_setup(the_young_budget_is_eight_times_the_work_within_limits,
                               start_afresh),
        cmocka_unit_test_setup(a_big_heap_is_work_even_if_nothing_is_scanned, start_afresh),
        cmocka_unit_test_setup(survivors_are_no_reason_to_wait_while_nothing_dies, start_afresh),
        cmocka_unit_test_setup(generation_1_is_due_when_it_holds_half_a_budget, start_afresh),
        cmocka_unit_test_setup(generation_1_is_due_after_eight_young_collections_unless_empty,
                               start_afresh),
        cmocka_unit_test_setup(forced_collections_reach_every_generation, start_afresh),
        cmocka_unit_test_setup(young_collections_that_do_not_pay_are_tried_ever_later,
                               start_afresh),
        cmocka_unit_test_setup(a_young_pause_counts_for_a_quarter_more, start_afresh),
        cmocka_unit_test_setup(a_program_that_frees_and_only_grows_gets_rare_full_collections,
                               start_afresh),
        cmocka_unit_test_setup(a_program_that_frees_little_keeps_its_young_collections,
                               start_afresh),
        cmocka_unit_test_setup(a_skipped_collection_doubles_the_wait, start_afresh),
        cmocka_unit_test_setup(after_any_history_growth_is_bounded_and_freeing_is_free,
                               start_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}

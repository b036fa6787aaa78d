/* The collector and the auditor see pointers on merged pages, and only those. */
#include "compaction.h"

enum { HOLDERS = 20000, KEPT_SHARE = 10, CHILD_BYTES = 48 };

struct holder {
    void *child;
    char rest[120];
};

static struct holder *holders[HOLDERS];

NOINLINE static void make_sparse_holders(void) {
    unsigned seed = 1;
    for (int i = 0; i < HOLDERS; i++) holders[i] = calloc(1, sizeof **holders);
    for (int i = 0; i < HOLDERS; i++) {
        if (rand_r(&seed) % KEPT_SHARE == 0) continue;
        free(holders[i]);
        holders[i] = NULL;
    }
}

static void age(void) {
    for (int round = 0; round < 3; round++) assert_int_equal(tenure_collect(round < 2 ? 1 : 0), 0);
}

NOINLINE static void give_children(bool through_the_kernel) {
    int channel[2];
    assert_int_equal(pipe(channel), 0);
    for (int i = 0; i < HOLDERS; i++) {
        if (!holders[i]) continue;
        void *child = fill(touched(CHILD_BYTES), CHILD_BYTES);
        if (through_the_kernel)
            MUST(write(channel[1], &child, sizeof child) == sizeof child &&
                 read(channel[0], &holders[i]->child, sizeof child) == sizeof child);
        else
            holders[i]->child = child;
    }
    MUST(close(channel[0]) == 0 && close(channel[1]) == 0);
}

NOINLINE static void collect_and_check_children(int generation) {
    scrub();
    assert_int_equal(tenure_collect(generation), 0);
    for (int i = 0; i < HOLDERS; i++) {
        if (!holders[i]) continue;
        assert_false(is_reclaimed(holders[i]->child));
        assert_true(intact(holders[i]->child, CHILD_BYTES));
    }
}

static void old_merged_blocks_keep_young_ones(void) {
    make_sparse_holders();
    age(); /* The pages are write-protected when they are merged. */
    for (int round = 0; round < 4; round++) {
        compact_and_expect_merges();
        age();
        give_children(round % 2);
        for (int generation = 0; generation <= OLDEST; generation++)
            collect_and_check_children(generation);
    }
}

/* The children are in generation 1 when the only pointers to them move into a file. */
static void pointers_written_before_a_merge_count(void) {
    make_sparse_holders();
    age();
    give_children(false);
    compact_and_expect_merges();
    collect_and_check_children(1);
    collect_and_check_children(OLDEST);
}

/* Each dead block's bytes can still be read at the addresses of the pages that it was merged with.
 */
static void garbage_on_merged_pages_is_reclaimed(void) {
    make_sparse_holders();
    give_children(false);
    compact_and_expect_merges();
    uint64_t before = statistics().reclaimed_bytes, dropped = 0;
    for (int i = 0; i < HOLDERS; i += 2) {
        if (holders[i]) dropped += sizeof **holders + CHILD_BYTES;
        holders[i] = NULL;
    }
    collect_and_check_children(OLDEST);
    assert_in_range(statistics().reclaimed_bytes - before, dropped, 2 * dropped);
}

NOINLINE static void lose_holders(int count) {
    for (int i = 0; count; i++) {
        count -= holders[i] != NULL;
        holders[i] = NULL;
    }
}

static void audit_finds_exactly_the_leaks(void) {
    make_sparse_holders();
    give_children(false);
    compact_and_expect_merges();
    lose_holders(100);
    scrub();
}

static void check_leaks(const struct outcome *outcome) {
    assert_silent_success(outcome);
    assert_matches(process_run("\"$TEST_BUILD/tenure\" report snapshot | grep ^SUMMARY")->output,
                   "SUMMARY: 12,800 bytes in 100 blocks definitely lost, "
                   "4,800 bytes in 100 blocks indirectly lost, .*");
}

#define TRACKED_OR_NOT(function)                                                  \
    SCENARIO(function, COMPACT ":" COLLECT), SCENARIO(function, COMPACT_COLLECT), \
        SCENARIO(function, COMPACT_COLLECT ":write_tracking=0"),                  \
        IN_RUNS(function, COMPACT_COLLECT)

static const struct scenario scenarios[] = {
    TRACKED_OR_NOT(old_merged_blocks_keep_young_ones),
    TRACKED_OR_NOT(pointers_written_before_a_merge_count),
    TRACKED_OR_NOT(garbage_on_merged_pages_is_reclaimed),
    SCENARIO(audit_finds_exactly_the_leaks, COMPACT_AUDIT ":snapshot=snapshot",
             .check = check_leaks),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

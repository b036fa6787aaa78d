/* Where blocks are born, how they age, and which collection reclaims them. */
#include "support/scenario.h"

/* A stale word may keep a few dead blocks. */
enum { BATCH = 200, STRAYS = 10 };

static void *volatile batch[BATCH];
static uintptr_t hidden[BATCH];

static void collect(int generation) {
    scrub();
    assert_int_equal(tenure_collect(generation), 0);
}

static void make_old(void) {
    collect(0);
    collect(1);
}

static void assert_large_from(size_t threshold) {
    assert_int_equal(tenure_generation(malloc(threshold - 1)), 0);
    assert_int_equal(tenure_generation(calloc(1, threshold - 1)), 0);
    assert_int_equal(tenure_generation(malloc(threshold)), OLDEST);
    assert_int_equal(tenure_generation(calloc(1, threshold)), OLDEST);
    assert_int_equal(tenure_generation(malloc(threshold + 1)), OLDEST);
    assert_int_equal(tenure_generation(realloc(malloc(100), threshold)), OLDEST);
}

static void large_from_85000(void) { assert_large_from(85000); }
static void large_from_4k(void) { assert_large_from(4 * KB); }
static void large_from_1m(void) { assert_large_from(MB); }

static void a_survivor_ages_by_one(void) {
    const int steps[][2] = {{0, 1}, {0, 1}, {1, 2}, {2, 2}, {0, 2}};
    void *volatile block = malloc(4);
    assert_int_equal(tenure_generation(block), 0);
    for (int i = 0; i < COUNT(steps); i++) {
        collect(steps[i][0]);
        assert_int_equal(tenure_generation(block), steps[i][1]);
    }
}

static void a_full_collection_also_ages_by_one(void) {
    void *volatile block = malloc(4);
    for (int generation = 1; generation <= OLDEST; generation++) {
        collect(OLDEST);
        assert_int_equal(tenure_generation(block), generation);
    }
}

NOINLINE static void allocate_batch(size_t size) {
    for (int i = 0; i < BATCH; i++) hidden[i] = hide(batch[i] = touched(size));
}

static void drop_batch(void) {
    for (int i = 0; i < BATCH; i++) batch[i] = NULL;
}

NOINLINE static int survivors(void) {
    int count = 0;
    for (int i = 0; i < BATCH; i++) count += !is_reclaimed(reveal(hidden[i]));
    return count;
}

/* Every other block stays, so that the slot lies among old ones. */
static void assert_recycled_slots_start_young(size_t size, bool is_freed) {
    allocate_batch(size);
    make_old();
    for (int i = 0; i < BATCH; i += 2) {
        if (is_freed) free(batch[i]);
        batch[i] = NULL;
    }
    if (!is_freed) collect(OLDEST);

    for (int attempt = 0; attempt < 1000000; attempt++) {
        void *volatile block = malloc(size);
        assert_int_equal(tenure_generation(block), 0);
        for (int i = 0; i < BATCH; i += 2) {
            if (hide(block) != hidden[i]) continue;
            collect(0);
            assert_int_equal(tenure_generation(block), 1);
            assert_int_equal(tenure_generation(batch[i + 1]), OLDEST);
            return;
        }
    }
    die("no slot of %zu bytes was recycled", size);
}

static void freed_slots_start_young(void) {
    assert_recycled_slots_start_young(4, true);
    a_survivor_ages_by_one();
    assert_recycled_slots_start_young(84999, true);
    large_from_85000();
}

static void reclaimed_slots_start_young(void) {
    assert_recycled_slots_start_young(4, false);
    a_survivor_ages_by_one();
    assert_recycled_slots_start_young(84999, false);
    large_from_85000();
}

static void garbage_waits_for_its_own_generation(void) {
    for (int age = 0; age <= OLDEST; age++) {
        allocate_batch(100);
        for (int generation = 0; generation < age; generation++) collect(generation);
        drop_batch();
        if (age > 0) collect(age - 1);
        assert_int_equal(survivors(), BATCH);
        collect(age);
        assert_in_range(survivors(), 0, STRAYS);
    }
}

static void large_garbage_waits_for_a_full_collection(void) {
    allocate_batch(85000);
    collect(OLDEST);
    drop_batch();
    collect(1);
    assert_int_equal(survivors(), BATCH);
    collect(OLDEST);
    assert_in_range(survivors(), 0, STRAYS);
}

static void any_address_in_a_live_block_has_a_generation(void) {
    char *small = malloc(100), *large = malloc(MB), local;
    assert_int_equal(tenure_generation(small + 99), 0);
    assert_int_equal(tenure_generation(large + MB - 1), OLDEST);
    free(small);
    free(large);
    const void *others[] = {small, large, NULL, &local, hidden, (void *)UINTPTR_MAX};
    for (int i = 0; i < COUNT(others); i++) assert_fails(tenure_generation(others[i]), -1, EINVAL);
}

static void collections_are_counted_by_generation(void) {
    assert_fails(tenure_collect(-1), -1, EINVAL);
    assert_fails(tenure_collect(TENURE_GENERATIONS), -1, EINVAL);
    for (int generation = 0; generation <= OLDEST; generation++) {
        struct tenure_statistics before = statistics();
        allocate_batch(1000);
        drop_batch();
        collect(generation);
        struct tenure_statistics after = statistics();
        for (int i = 0; i <= OLDEST; i++)
            assert_int_equal(after.collections[i], before.collections[i] + (i == generation));
        assert_in_range(after.reclaimed_bytes - before.reclaimed_bytes, (BATCH - STRAYS) * 1000L,
                        BATCH * 1500L);
        assert_true(after.pause_nanoseconds > before.pause_nanoseconds);
        assert_int_equal(after.skipped_collections, 0);
    }
}

static void manual_mode_has_no_generations(void) {
    assert_fails(tenure_collect(0), -1, ENOTSUP);
    assert_fails(tenure_generation(malloc(4)), -1, ENOTSUP);
    leak(64 * MB, BLOCK);
    struct tenure_statistics now = statistics();
    assert_true(is_all(now.collections, 0, sizeof now.collections));
    assert_true(now.live_bytes >= 64 * MB);
}

#define WITH_AND_WITHOUT_TRACKING(function) \
    SCENARIO(function, COLLECT ":verify=1"), SCENARIO(function, COLLECT ":write_tracking=0")

static const struct scenario scenarios[] = {
    SCENARIO(large_from_85000, COLLECT),
    SCENARIO(large_from_4k, COLLECT ":loh_threshold=4K"),
    SCENARIO(large_from_1m, COLLECT ":loh_threshold=1M"),
    WITH_AND_WITHOUT_TRACKING(a_survivor_ages_by_one),
    WITH_AND_WITHOUT_TRACKING(a_full_collection_also_ages_by_one),
    WITH_AND_WITHOUT_TRACKING(freed_slots_start_young),
    WITH_AND_WITHOUT_TRACKING(reclaimed_slots_start_young),
    WITH_AND_WITHOUT_TRACKING(garbage_waits_for_its_own_generation),
    WITH_AND_WITHOUT_TRACKING(large_garbage_waits_for_a_full_collection),
    SCENARIO(any_address_in_a_live_block_has_a_generation, COLLECT),
    SCENARIO(collections_are_counted_by_generation, COLLECT),
    SCENARIO(manual_mode_has_no_generations, MANUAL),
    SCENARIO(manual_mode_has_no_generations, "collect_every=1M"),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

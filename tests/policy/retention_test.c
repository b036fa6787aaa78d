/* How much free memory stays resident, for an imaginary program and clock. */
#include "heap/retention.h"
#include "os/clock.h"
#include "policy.h"

static struct retention retention;
static size_t dirtied, cleaned;
static uint64_t now;

static int start_afresh(void **state) {
    (void)state;
    retention = (struct retention){0};
    dirtied = cleaned = now = 0;
    return 0;
}

static void observe(size_t faulted, size_t released, uint64_t elapsed) {
    retention_observe(&retention, dirtied += faulted, cleaned += released, now += elapsed);
}

static void fault(size_t bytes) { observe(bytes, 0, 0); }
static void release(size_t bytes) { observe(0, bytes, 0); }
static void idle(uint64_t nanoseconds) { observe(0, 0, nanoseconds); }

static size_t earned(void) { return retention_allowance(&retention, 0) - RETENTION_FLOOR; }

static size_t earned_after_cycle(size_t bytes) {
    release(bytes);
    fault(bytes);
    return earned();
}

TEST(the_basic_allowance_is_16_megabytes_and_an_eighth) {
    assert_int_equal(retention_allowance(&retention, 0), 16 * MIB);
    assert_int_equal(retention_allowance(&retention, 800 * MIB), 116 * MIB);
}

TEST(one_spike_earns_nothing) {
    fault(GIB);
    release(GIB);
    assert_int_equal(earned(), 0);
}

TEST(only_what_was_released_can_be_faulted_back) {
    release(10 * MIB);
    fault(4 * MIB);
    assert_int_equal(earned(), 4 * MIB);
    fault(GIB);
    assert_int_equal(earned(), 10 * MIB);
}

TEST(a_big_cycle_is_trusted_the_third_time) {
    assert_int_equal(earned_after_cycle(100 * MIB), 32 * MIB);
    assert_int_equal(earned_after_cycle(100 * MIB), 32 * MIB);
    assert_int_equal(earned_after_cycle(100 * MIB), 132 * MIB);
}

TEST(what_was_earned_halves_in_ten_idle_seconds) {
    earned_after_cycle(32 * MIB);
    idle(10 * SECOND - 1);
    assert_int_equal(earned(), 32 * MIB);
    idle(1);
    assert_int_equal(earned(), 16 * MIB);
    idle(30 * SECOND);
    assert_int_equal(earned(), 2 * MIB);
    idle(640 * SECOND); /* as many halvings as a word has bits */
    assert_int_equal(earned(), 0);
}

TEST(activity_puts_off_the_decay) {
    earned_after_cycle(32 * MIB);
    observe(0, MIB, 9 * SECOND);
    observe(MIB, 0, 9 * SECOND);
    idle(9 * SECOND);
    assert_int_equal(earned(), 32 * MIB);
}

TEST(growth_long_after_a_release_earns_nothing) {
    release(10 * MIB);
    observe(10 * MIB, 0, 10 * SECOND);
    assert_int_equal(earned(), 0);
}

TEST(trust_is_lost_with_the_allowance) {
    for (int i = 0; i < 3; i++) earned_after_cycle(100 * MIB);
    idle(30 * SECOND);
    assert_int_equal(earned_after_cycle(100 * MIB), 32 * MIB);
}

TEST(after_any_history_only_faulting_back_earns) {
    for (int history = 0; history < 1000; history++) {
        start_afresh(NULL);
        for (int step = 0; step < 100; step++) {
            size_t before = earned(), faulted = random_amount(32);
            uint64_t elapsed = random_amount(36);
            observe(faulted, random_amount(32), elapsed);
            assert_in_range(earned(), 0, min_size(before + faulted, cleaned));
            if (elapsed == 0) assert_true(earned() >= before);
        }
        idle(3600 * SECOND);
        assert_int_equal(earned(), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_basic_allowance_is_16_megabytes_and_an_eighth, start_afresh),
        cmocka_unit_test_setup(one_spike_earns_nothing, start_afresh),
        cmocka_unit_test_setup(only_what_was_released_can_be_faulted_back, start_afresh),
        cmocka_unit_test_setup(a_big_cycle_is_trusted_the_third_time, start_afresh),
        cmocka_unit_test_setup(what_was_earned_halves_in_ten_idle_seconds, start_afresh),
        cmocka_unit_test_setup(activity_puts_off_the_decay, start_afresh),
        cmocka_unit_test_setup(growth_long_after_a_release_earns_nothing, start_afresh),
        cmocka_unit_test_setup(trust_is_lost_with_the_allowance, start_afresh),
        cmocka_unit_test_setup(after_any_history_only_faulting_back_earns, start_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}

#include "cli/compare/statistics.h"
#include "shell.h"

TEST(summary_ignores_an_outlier) {
    struct summary summary = statistics_summarize((double[]){3, 1000, 1, 4, 2}, 5);
    assert_true(summary.median == 3);
    assert_true(summary.spread == 1);
}

TEST(summary_handles_short_series) {
    assert_true(statistics_summarize((double[]){5}, 1).median == 5);
    assert_true(statistics_summarize((double[]){5}, 1).spread == 0);
    assert_true(statistics_summarize((double[]){2, 1}, 2).median == 1.5);
}

TEST(separate_series_differ_given_enough_samples) {
    const double low[] = {1, 2, 3, 4}, high[] = {5, 6, 7, 8};
    assert_true(statistics_differ(low, high, 4, 1));
    assert_true(statistics_differ(high, low, 4, 1));
    assert_false(statistics_differ(low, high, 3, 1));
    assert_false(statistics_differ(low, low, 4, 1));
    assert_false(statistics_differ(low, high, 4, 3));
    assert_int_equal(statistics_least_samples(1), 4);
}

/* For seven samples a side, the published critical value of U is 8. */
TEST(overlap_is_judged_by_the_critical_value) {
    const double series[] = {10, 20, 30, 40, 50, 60, 70};
    assert_true(statistics_differ(series, (double[]){5, 65, 80, 80, 80, 80, 80}, 7, 1));
    assert_false(statistics_differ(series, (double[]){5, 55, 80, 80, 80, 80, 80}, 7, 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(summary_ignores_an_outlier),
        cmocka_unit_test(summary_handles_short_series),
        cmocka_unit_test(separate_series_differ_given_enough_samples),
        cmocka_unit_test(overlap_is_judged_by_the_critical_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

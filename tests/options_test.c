/* The parser of TENURE_OPTIONS, on its own. */
#include "base/options.h"
#include "support/common.h"
#include "support/process.h"

static struct options options, defaults;
static char complaints[1024];

static void complain(const char *line) {
    size_t length = strlen(complaints);
    snprintf(complaints + length, sizeof complaints - length, "%s\n", line);
}

static bool parse(const char *text) {
    complaints[0] = '\0';
    memset(&options, 0, sizeof options);
    options_set_defaults(&options);
    options_set_defaults(&defaults);
    return options_parse(&options, text, complain);
}

static void assert_accepted(const char *text) {
    if (!parse(text) || *complaints) fail_msg("\"%s\" was refused: %s", text, complaints);
}

static void assert_refused(const char *text, const char *complaint) {
    if (parse(text)) fail_msg("\"%s\" was accepted", text);
    assert_matches(complaints, complaint);
    assert_memory_equal(&options, &defaults, sizeof options);
}

static void empty_text_gives_the_defaults(void **state) {
    (void)state;
    const char *const texts[] = {"", " ", ":,:", "\r\n"};
    for (int i = 0; i < COUNT(texts); i++) {
        assert_accepted(texts[i]);
        assert_int_equal(options.mode, MODE_MANUAL);
        assert_int_equal(options.loh_threshold, 85000);
        assert_int_equal(options.collect_every, 0);
        assert_int_equal(options.markers, 0);
        assert_true(options.write_tracking && !options.verify && !options.stats);
        assert_string_equal(options.log, "");
    }
}

static void pairs_may_be_laid_out_freely(void **state) {
    (void)state;
    const char *const texts[] = {
        "mode=collect:log=a b:stats=1",
        "mode=collect,log=a b,stats=1",
        "::mode=collect,,log=a b:stats=1:",
        "mode=collect\nlog=a b\nstats=1\n",
        "mode=collect\r\nlog=a b\r\n\r\nstats=1\r\n",
        " mode = collect ,\tlog =\ta b : stats= 1 ",
        "mode='collect':log=\"a b\":stats = '1' ",
    };
    for (int i = 0; i < COUNT(texts); i++) {
        assert_accepted(texts[i]);
        assert_int_equal(options.mode, MODE_COLLECT);
        assert_string_equal(options.log, "a b");
        assert_int_equal(options.stats, 1);
    }
}

static void quotes_protect_separators_and_blanks(void **state) {
    (void)state;
    assert_accepted("log=' 12:30, \"x\"=y ':verify=1");
    assert_string_equal(options.log, " 12:30, \"x\"=y ");
    assert_int_equal(options.verify, 1);
    assert_accepted("log=it's:verify=1");
    assert_string_equal(options.log, "it's");
}

static void the_last_value_wins(void **state) {
    (void)state;
    assert_accepted("mode=collect:log=longer:mode=manual:log=x");
    assert_int_equal(options.mode, MODE_MANUAL);
    assert_string_equal(options.log, "x");
}

static void sizes_take_units(void **state) {
    (void)state;
    const struct {
        const char *text;
        size_t bytes;
    } sizes[] = {{"collect_every=010", 10},      {"collect_every=3k", 3 * KB},
                 {"collect_every=3K", 3 * KB},   {"collect_every=8m", 8 * MB},
                 {"collect_every=8M", 8 * MB},   {"collect_every=5g", 5120 * MB},
                 {"collect_every=5G", 5120 * MB}};
    for (int i = 0; i < COUNT(sizes); i++) {
        assert_accepted(sizes[i].text);
        assert_int_equal(options.collect_every, sizes[i].bytes);
    }
}

static void limits_are_inclusive(void **state) {
    (void)state;
    assert_accepted("loh_threshold=4K:markers=1");
    assert_int_equal(options.loh_threshold, 4 * KB);
    assert_accepted("loh_threshold=1M:markers=64");
    assert_int_equal(options.loh_threshold, MB);
    assert_int_equal(options.markers, 64);
}

static void a_bad_value_is_named_and_changes_nothing(void **state) {
    (void)state;
    const char *const pairs[][2] = {
        {"mode", "Collect"},
        {"mode", "collec"},
        {"mode", "collects"},
        {"mode", ""},
        {"loh_threshold", "4095"},
        {"loh_threshold", "1048577"},
        {"collect_every", "-1"},
        {"collect_every", "M"},
        {"collect_every", "8MB"},
        {"collect_every", "8 M"},
        {"collect_every", "1.5G"},
        {"collect_every", "0x10"},
        {"collect_every", "17179869184G"},
        {"collect_every", "18446744073709551617"},
        {"markers", "0"},
        {"markers", "65"},
        {"stats", "2"},
        {"stats", "yes"},
        {"stats", "0K"},
        {"stats", "'1"},
        {"log", ""},
    };
    for (int i = 0; i < COUNT(pairs); i++) {
        char text[80], complaint[160];
        snprintf(text, sizeof text, "%s=%s", pairs[i][0], pairs[i][1]);
        snprintf(complaint, sizeof complaint, "bad value '%s' for option %s: expected [^\n]+\n",
                 pairs[i][1], pairs[i][0]);
        assert_refused(text, complaint);
    }
    assert_refused("stats", "bad value '' for option stats: expected 0 or 1\n");
}

static void an_unknown_key_is_named(void **state) {
    (void)state;
    assert_refused("colour=red", "unknown option 'colour'\n");
    assert_refused("stat=1:statss=1", "unknown option 'stat'\nunknown option 'statss'\n");
    assert_refused("=1", "unknown option ''\n");
    assert_refused("%s%n", "unknown option '%s%n'\n");
}

static void good_pairs_apply_beside_bad_ones(void **state) {
    (void)state;
    assert_false(parse("stats=1:colour=red:markers=2:markers=0:verify=1"));
    assert_true(options.stats && options.verify);
    assert_int_equal(options.markers, 2);
    assert_matches(complaints, "unknown option [^\n]+\nbad value [^\n]+\n");
}

static void long_text_is_bounded(void **state) {
    (void)state;
    char text[2 * PATH_MAX] = "log=";
    memset(text + 4, 'x', PATH_MAX - 1);
    assert_accepted(text);
    assert_int_equal(strlen(options.log), PATH_MAX - 1);
    text[strlen(text)] = 'x';
    assert_refused(text, "bad value 'x+' for option log: expected [^\n]+\n");
    assert_refused(text + 4, "unknown option 'x+'\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_text_gives_the_defaults),
        cmocka_unit_test(pairs_may_be_laid_out_freely),
        cmocka_unit_test(quotes_protect_separators_and_blanks),
        cmocka_unit_test(the_last_value_wins),
        cmocka_unit_test(sizes_take_units),
        cmocka_unit_test(limits_are_inclusive),
        cmocka_unit_test(a_bad_value_is_named_and_changes_nothing),
        cmocka_unit_test(an_unknown_key_is_named),
        cmocka_unit_test(good_pairs_apply_beside_bad_ones),
        cmocka_unit_test(long_text_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The peak, churn, the timeline and the program's own mappings. */
#include <stdlib.h>

#include "shell.h"

#define AUDIT(steps) "tenure audit -q --json=json --snapshot=saved ./usage " steps
/* The figures of the one site that has the function in its stack. */
#define SITE(function, figures)                                                          \
    "jq -c '[.sites[] | select(any(.stack[]; .function == \"" function "\")) | " figures \
    " | .bytes, .blocks] | join(\" \")' json"

static int set_up(void **state) {
    setenv("PATH", "/usr/bin:/bin", 1);
    return shell_enter(state) ||
           shell_run("$CC -g -O1 -fno-builtin -pthread -w $SUBJECTS/usage.c -o usage");
}

static void expect_dhats_totals(const char *command) {
    require("valgrind --version");
    setenv("SUBJECT", command, 1);
    prepare(
        "valgrind --tool=dhat --run-libc-freeres=no --dhat-out-file=dhat $SUBJECT 2>&1 | tr -d , | "
        "sed -nE 's/.*(Total|t-gmax|t-end): *([0-9]+) bytes in ([0-9]+).*/\\2 \\3/p' >theirs && "
        "tenure audit -q --json=json $SUBJECT && "
        "jq -r '.allocated, .peak, .in_use | \"\\(.bytes) \\(.blocks)\"' json | diff - theirs");
}

TEST(totals_and_sites_are_dhats) {
    expect_dhats_totals("./usage kfoec");
    expect_dhats_totals("./usage s");
    /* DHAT charges a resized block to its first site, so this is held to the sums. */
    prepare(
        "jq -e '. as $all | [\"in_use\", \"peak\", \"allocated\", \"temporary\"] | all(. as $key | "
        "$all[$key] | {bytes, blocks} == ([$all.sites[][$key]] | "
        "{bytes: map(.bytes) | add, blocks: map(.blocks) | add}))' json");
}

/* With time in instructions, it is chance whether massif looks while the buffer is largest. */
TEST(the_peak_is_massifs) {
    require("valgrind --version");
    prepare("valgrind -q --tool=massif --peak-inaccuracy=0 --time-unit=B "
            "--massif-out-file=massif ./usage kcg && "
            "theirs=$(sed -n 's/mem_heap_B=//p' massif | sort -n | tail -1) && " AUDIT(
                "kcg") " && test $(jq .peak.bytes json) = $theirs");
}

TEST(sites_with_nothing_left_have_their_figures) {
    prepare(AUDIT("kfoecg"));
    expect(0, "\"0 0 20000000 20000 20000000 20000 0 0\"",
           SITE("fill", "(.in_use, .peak, .allocated, .temporary)"));
    expect(0, "\"333 1 333 1\"", SITE("top_off", "(.peak, .temporary)"));
    expect(0, "\"0 0 120000 5000 120000 5000\"", SITE("churn", "(.peak, .allocated, .temporary)"));
    expect(0, "\"70000 1 70000 1 0 0\"", SITE("keep_table", "(.in_use, .peak, .reclaimed)"));
    expect(0, "[[]20070333,0,70000]",
           "jq -c '[.peak.bytes, .peak.error_bytes, .in_use.bytes]' json");
    expect(0, "main;churn 120000\n", "tenure report saved --folded=- --folded-weight=temporary");
    expect(0, "[[]main;fill 20000000\nmain;keep_table 70000\nmain;top_off 333]",
           "echo \"[$(tenure report saved --folded=- --folded-weight=peak | sort)]\"");
}

TEST(the_timeline_is_bounded_and_shows_the_rise_and_fall) {
    prepare(AUDIT("kwfwew"));
    prepare("jq -e '(.timeline | length | . > 64 and . <= 128) and .peak.seconds >= 0.15 and "
            ".peak.seconds + 0.3 <= .process.run_seconds and "
            "(.timeline | max_by(.bytes).bytes) == .peak.bytes' json");
    expect(0, "[[]\"fill (usage.c:*)\",20000000,\"keep_table (usage.c:*)\",70000]",
           "jq -c '[.timeline | max_by(.bytes).sites[] | .name, .bytes]' json");
}

TEST(the_text_leads_with_what_matters_most) {
    expect(0,
           " s.\n\nPeak: 19.1 MiB after * s; 68.4 KiB in use at the end\n*19.1 MiB at the peak "
           "from fill*Leaks",
           "tenure audit ./usage kfe");
    prepare("test $(tenure audit --leak-check=summary ./usage kfem 2>&1 | wc -l) -le 36");
    expect(0, " s.\n\nMapped by the program itself: 10.0 MiB\n", "tenure audit ./usage km");
    expect(0, " s.\n\nLeaks\n", "tenure audit ./usage kc");
}

TEST(mappings_are_followed_through_each_call) {
    prepare(AUDIT("m"));
    expect(0, "\"6291456 2\"", SITE("map_and_trim", ".mapped"));
    expect(0, "\"3145728 1\"", SITE("map_and_grow", ".mapped"));
    expect(0, "\"1048576 1\"", SITE("reserve_and_commit", ".mapped"));
    prepare("jq -e '.ledger | .mappings + .stacks + .code_and_data == .not_heap and "
            "(.mappings / 1048576 | floor) == 6 and .stacks > 0 and .code_and_data > 500000' json");
}

TEST(threads_keep_within_the_stated_bound) {
    prepare(AUDIT("t"));
    expect(0, "\"0 0 80000000 80000\"", SITE("fill", "(.in_use, .allocated)"));
    prepare("jq -e '.peak | .error_bytes > 0 and .error_bytes <= 6 * 65536 and "
            "(.bytes - 80000000 | fabs) <= .error_bytes' json");
}

TEST(sampling_keeps_totals_exact) {
    prepare("tenure audit -q --json=json --sample=64K ./usage kfoec");
    expect(0, "[[]20070333,25002,5001]",
           "jq -c '[.peak.bytes, .allocated.blocks, .temporary.blocks]' json");
    prepare("jq -e '.sites | max_by(.peak.bytes).peak | (.bytes / 20e6, .blocks / 20e3) | "
            ". > 0.6 and . < 1.4' json");
}

TEST(a_forked_childs_history_starts_at_the_fork) {
    expect(137, "", "tenure audit -q --json=child ./usage fekFo");
    expect(0, "[[]70333,70333]", "jq -c '[.peak.bytes, .allocated.bytes]' child.*");
}

TEST(an_old_snapshot_has_no_history) {
    expect(0, "[[]null,null,null,true]",
           "tenure report $SAMPLES/version-1.snapshot --json=- | jq -c '[.peak, .timeline, "
           ".sites[0].allocated, .in_use.bytes == ([.sites[].in_use.bytes] | add)]'");
}

TEST(the_timeline_ends_at_the_stop) {
    prepare("mkfifo ready; tenure run --mode=audit --background-from=1M --snapshot=last "
            "--summary=0 ./usage uuP >ready & "
            "read line <ready; tenure inspect --json=live $! >text; kill $!; wait; "
            "tenure report --json=ended last >text");
    expect(0, "true\ntrue", "jq '.timeline[-1].seconds <= .process.run_seconds' live ended");
}

TEST(the_overview_adds_up_the_sites_of_one_line) {
    prepare(AUDIT("s"));
    prepare("tenure report saved >text; cat text; grep -m1 'at the peak from' text | grep -F "
            "\"$(jq -r '"
            "[.sites[] | select(.peak.blocks > 0)] | group_by(.name) | max_by(map(.peak.bytes) | "
            "add) | "
            "\"from \\(.[0].name) in \\(length) sites\"' json)\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_and_sites_are_dhats),
        cmocka_unit_test(the_peak_is_massifs),
        cmocka_unit_test(sites_with_nothing_left_have_their_figures),
        cmocka_unit_test(the_timeline_is_bounded_and_shows_the_rise_and_fall),
        cmocka_unit_test(the_text_leads_with_what_matters_most),
        cmocka_unit_test(mappings_are_followed_through_each_call),
        cmocka_unit_test(threads_keep_within_the_stated_bound),
        cmocka_unit_test(sampling_keeps_totals_exact),
        cmocka_unit_test(a_forked_childs_history_starts_at_the_fork),
        cmocka_unit_test(an_old_snapshot_has_no_history),
        cmocka_unit_test(the_timeline_ends_at_the_stop),
        cmocka_unit_test(the_overview_adds_up_the_sites_of_one_line),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

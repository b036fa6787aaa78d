/* What the reports say about merged pages. */
#include "shell.h"

static int set_up(void **state) {
    return shell_enter(state) ||
           shell_run("$CC -g -O2 -fPIE -pie $SUBJECTS/sparse.c -o sparse && "
                     "tenure audit --compact --snapshot=unread --json=unread.json ./sparse && "
                     "tenure audit --compact --json=read.json ./sparse read");
}

TEST(run_turns_compaction_on) {
    expect(0, "merged_bytes=[1-9]*pinned_protected_bytes=[1-9]",
           "tenure run --compact --stats ./sparse");
    expect(1, "", "tenure run ./sparse");
}

TEST(the_text_says_what_was_merged_and_what_was_not) {
    expect(0,
           "RSS, as in*Compaction: * MiB of sparse pages are merged into * MiB\n"
           "*1.0 MiB left alone: in the large object heap\n*KiB left alone: locked",
           "tenure report unread");
    expect(0, "Compaction: no pages are merged", "tenure audit --compact true");
}

TEST(the_ledger_counts_shared_memory_once) {
    prepare("jq -c '.ledger, .compaction' unread.json read.json && jq -se 'all("
            "(.ledger | .resident == .live + .leaked + .rounding + .pinned + .releasable + "
            "  .metadata + .not_heap and .untouched < 100000) and "
            ".ledger.live >= 10000 * 200 + 1048576 and "
            ".ledger.pinned == ([.size_classes[].pinned_bytes] | add) + .compaction.free_bytes and "
            ".compaction.merged_bytes > 3 * .compaction.merged_into_bytes)' unread.json read.json");
    prepare(
        "jq -se '(.[0].compaction.merged_bytes / 2) as $much | "
        ".[1].compaction.rss_bytes > .[1].ledger.resident + $much and "
        "(.[1].ledger.not_heap - .[0].ledger.not_heap | fabs) < $much / 8' unread.json read.json");
}

TEST(a_replica_counts_shared_memory_once_too) {
    prepare("mkfifo in out && for from in 0 1; do "
            "tenure run --compact --inspect --background-from=$from ./sparse read wait <in >out & "
            "exec 3>in 4<out; read -r _ <&4; tenure inspect --json=from-$from.json $! || exit; "
            "exec 3>&- 4<&-; wait; done");
    prepare("jq -c '.ledger, .compaction' from-?.json && jq -se 'all("
            ".ledger.mappings + .ledger.stacks < .compaction.merged_into_bytes / 2)' from-?.json");
}

TEST(other_snapshots_say_nothing_of_it) {
    expect(0, "null\n", "tenure report $SAMPLES/version-1.snapshot --json=- | jq .compaction");
    prepare("tenure audit --log-file=plain true && ! grep Compaction plain");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(run_turns_compaction_on),
        cmocka_unit_test(the_text_says_what_was_merged_and_what_was_not),
        cmocka_unit_test(the_ledger_counts_shared_memory_once),
        cmocka_unit_test(a_replica_counts_shared_memory_once_too),
        cmocka_unit_test(other_snapshots_say_nothing_of_it),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

/* Reports on processes that end with no chance of a snapshot, or no way to its directory. */
#include <stdlib.h>

#include "base/tally.h"
#include "cli/findings/snapshot.h"
#include "cli/findings/tally.h"
#include "shell.h"

/* Starts with an empty directory for what is left behind. */
#define BARE(options)                       \
    "rm -rf left && mkdir left && " options \
    " tenure run --mode=audit --snapshot=left/s --summary=0 "
#define FIGURES "jq -c '[.peak.bytes, .in_use.bytes, .allocated.blocks, .temporary.blocks, .leaks]'"

static int set_up(void **state) {
    return shell_enter(state) ||
           shell_run(
               "$CC -g -O1 -fno-builtin -pthread -w $SUBJECTS/usage.c -o usage && mkdir jail");
}

TEST(a_killed_command_gets_a_report) {
    expect(137,
           "was killed by SIGKILL*leak kinds*could not be*had*Peak: 19.1 MiB*"
           "70,000 bytes in 1 block in use from keep_table*SUMMARY: 70,000 bytes in 1 block in use",
           "tenure audit --json=json --snapshot=saved ./usage kfoewcK");
    expect(0, "[[]20070333,70000,25002,5001,null]", FIGURES " json");
    expect(0, "[[]\"signal\",9,null,null,20070333]",
           "tenure report saved --json=- | jq -c '[.process.cause, .process.status, .ledger, "
           ".sites[0].reachable, (.timeline | max_by(.bytes).bytes)]'");
    expect(125, "was not examined", "tenure report saved --error-exitcode=1");
}

TEST(its_sites_are_those_of_a_full_snapshot) {
    prepare("tenure audit -q --json=whole ./usage sm; tenure audit -q --json=killed ./usage smK; "
            "for each in whole killed; do jq -c '.sites[] | [.id, .in_use, .peak, .allocated, "
            ".temporary, .mapped]' $each | sort >$each.sites; done; "
            "test $(wc -l <whole.sites) -gt 200 && cmp whole.sites killed.sites");
}

TEST(what_is_left_is_private_and_serves_report) {
    expect(137, "", BARE("umask 0 &&") "./usage kDsK");
    expect(0, "[[]600 left/s.tally]", "echo \"[$(stat -c '%a %n' left/*)]\"");
    expect(0, "left no snapshot*by keep_table", "tenure report left/s --top=0 | tee text");
    prepare("! grep 'could not grow' text && cp left/s.tally first && "
            "tenure run --mode=audit --snapshot=left/s ./usage k && cmp first left/s.tally");
    expect(125, "is truncated", "head -c 20000 first >short && tenure report short");
}

TEST(nothing_else_is_left) {
    expect(0, "[[]s]", BARE("") "./usage kDs && echo \"[$(ls left)]\"");
    expect(0, "[[]s]", BARE("") "./usage E /bin/true && echo \"[$(ls left)]\"");
    expect(0, "[[]]", BARE("") "env -i /bin/true && echo \"[$(ls left)]\"");
    expect(0, "[[]20070000,20070000,20001,0,null]",
           BARE("") "./usage kEfK /missing; tenure report left/s --json=- | " FIGURES);
}

TEST(children_leave_their_parents_tally_alone) {
    expect(137, "", "tenure audit -q --json=forked ./usage kFfK");
    expect(0, "[[]70000,70000,1,0,null]\n[[]20070000,20070000,20001,0,null]",
           FIGURES " forked forked.*");
    expect(137, "", "tenure audit -q --json=raw ./usage kRf");
    expect(0, "[[]70000,70000,1,0,null]\n[[]null,20070000,", FIGURES " raw raw.*");
}

TEST(a_running_descendant_is_not_reported) {
    prepare("mkfifo ready && TMPDIR=$PWD tenure audit --json=outer sh -c "
            "'./usage kP >ready & echo $! >pid; read line <ready' 2>text; "
            "kill -9 $(cat pid); grep 'still running' text && test ! -e outer.$(cat pid) && "
            "tenure report tenure-audit-*/*/$(cat pid).*.tally | grep keep_table");
}

TEST(a_limit_on_files_cuts_the_tally_short) {
    expect(0, "could not grow*Peak:",
           BARE("") "prlimit --fsize=40000 ./usage sK; tenure report left/s");
}

TEST(a_process_in_a_chroot_gets_a_full_report) {
    require("test $(id -u) = 0 && unshare -m true");
    expect(0, "20,000,000 bytes in 20,000 blocks still reachable from fill",
           "tenure audit ./usage Jf");
    expect(0, "still reachable from fill", BARE("") "./usage DJf && tenure report left/s");
}

#define LOST_IN_CHILD "forked child*exited with status 0*definitely lost from lose_large"

/* W fails if a descriptor leads out. */
TEST(so_does_a_child_that_is_forked_inside) {
    require("test $(id -u) = 0 && unshare -m true");
    expect(137, LOST_IN_CHILD, "tenure audit ./usage JFlW");
    expect(137, LOST_IN_CHILD, "tenure audit ./usage JFiDlW");
    expect(137, "forked child*10,485,760 bytes in 10 blocks in use", "tenure audit ./usage JFlK");
}

TEST(the_porter_serves_only_descendants) {
    require("test $(id -u) = 0");
    prepare("mkfifo name hold; tenure audit --json=served sh -c "
            "'echo $TENURE_PORTER >name; read line <hold; :' 2>text & "
            "TENURE_PORTER=$(cat name) tenure run --mode=audit --snapshot=/missing/s ./usage kK; "
            "echo >hold; wait; test -s served && ! grep keep_table text");
}

#define LIMITED "tenure audit --memory-limit=64M "
#define EARLY "Leak kinds and resident memory are from a snapshot taken near the limit"
#define ONLY_TALLY "The heap was not examined"

/* The block whose allocation brings on the snapshot is not lost either. */
TEST(a_snapshot_near_the_limit_serves_after_a_kill) {
    expect(137, "was killed by SIGKILL*" EARLY,
           LIMITED "--json=json --snapshot=saved ./usage uuuuuK");
    expect(
        0, "[[]76021760,76021760,true,true,[[]0,39321600]]",
        "tenure report saved --json=- | jq -c '[.peak.bytes, (.timeline | max_by(.bytes).bytes), "
        "(.leaks.definite.bytes | . > 12e6 and . < 24e6), .ledger.resident < 60e6, "
        "(.sites | max_by(.peak.bytes) | [.definite.bytes, .in_use.bytes])]'");
    expect(0, "[[]76021760,true]",
           "jq -c '[.in_use.bytes, (.process | .examined_seconds > 0 and .examined_seconds < "
           ".run_seconds)]' json");
    expect(0, "\nLeaks, after *\nMemory, after *SUMMARY:*reachable, after ", "tenure report saved");
    expect(0, EARLY,
           "tenure report saved --pprof=- | zcat | tr -cd '[:print:]' | grep -o 'Leak kinds.*'");
    expect(125, EARLY, "tenure report saved --errors-for-leak-kinds=none --error-exitcode=1");
    expect(0, "left no snapshot*" EARLY "*definitely lost from outgrow",
           BARE("") "--memory-limit=64M ./usage iuuuuK; tenure report left/s");
}

TEST(the_last_snapshot_replaces_it) {
    expect(0, "exited with status 0*definitely lost: 29,360,016 bytes", LIMITED "./usage uuuu");
    expect(137, ONLY_TALLY, LIMITED "./usage uK");
}

TEST(one_large_block_may_reach_the_limit) {
    expect(137, EARLY "*209,715,200 bytes in 1 block still reachable", LIMITED "./usage AK");
    expect(137, EARLY "*definitely lost from outgrow", LIMITED "./usage arwuuuuK");
    expect(137, ONLY_TALLY, LIMITED "./usage karK");
}

TEST(none_is_taken_without_room) { expect(137, ONLY_TALLY, LIMITED "./usage uubuK"); }

TEST(the_default_limit_is_the_cgroups) {
    require("unshare -rm mount -t tmpfs none /sys/fs/cgroup");
    expect(137, EARLY,
           "unshare -rm sh -c 'mount -t tmpfs none /sys/fs/cgroup && (cd /sys/fs/cgroup && "
           "ln -s . memory && echo 1000000000 | tee memory.max >memory.limit_in_bytes && "
           "printf \"anon 900000000\\ntotal_rss 900000000\\n\" >memory.stat) && "
           "exec tenure audit ./usage lK'");
}

TEST(a_common_stack_is_told_from_its_likeness) {
    expect(
        0, "[[]1000,1000,1000,1000]",
        "$CC -g -O0 -pthread -w $SUBJECTS/usage.c -o framed && tenure audit -q --json=- ./framed v "
        "| jq -c '[.sites[].allocated.blocks]'");
    prepare("tenure audit -q --verify ./usage s");
}

/* AddressSanitizer judges this too. */
TEST(a_damaged_tally_is_refused_or_read_soundly) {
    expect(137, "", BARE("") "./usage kfcmK");
    struct bytes tally;
    assert_true(bytes_read_file(&tally, "left/s.tally"));
    size_t sound = 0, refused = 0;
    for (size_t at = sizeof TALLY_MAGIC - 1; at + 4 <= tally.size; at += 4) {
        uint32_t *word = (uint32_t *)(void *)(tally.data + at), before = *word;
        if (!before && at > offsetof(struct tally, points)) continue;
        *word = at % 3 ? before + 8 : ~before;
        struct snapshot snapshot;
        char *problem = tally_parse(&snapshot, tally);
        *(problem ? &refused : &sound) += 1;
        free(problem);
        snapshot_free(&snapshot);
        *word = before;
    }
    free(tally.data);
    assert_true(sound > 100 && refused > 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_command_gets_a_report),
        cmocka_unit_test(its_sites_are_those_of_a_full_snapshot),
        cmocka_unit_test(what_is_left_is_private_and_serves_report),
        cmocka_unit_test(nothing_else_is_left),
        cmocka_unit_test(children_leave_their_parents_tally_alone),
        cmocka_unit_test(a_running_descendant_is_not_reported),
        cmocka_unit_test(a_limit_on_files_cuts_the_tally_short),
        cmocka_unit_test(a_process_in_a_chroot_gets_a_full_report),
        cmocka_unit_test(so_does_a_child_that_is_forked_inside),
        cmocka_unit_test(the_porter_serves_only_descendants),
        cmocka_unit_test(a_snapshot_near_the_limit_serves_after_a_kill),
        cmocka_unit_test(the_last_snapshot_replaces_it),
        cmocka_unit_test(one_large_block_may_reach_the_limit),
        cmocka_unit_test(none_is_taken_without_room),
        cmocka_unit_test(the_default_limit_is_the_cgroups),
        cmocka_unit_test(a_common_stack_is_told_from_its_likeness),
        cmocka_unit_test(a_damaged_tally_is_refused_or_read_soundly),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

/* tenure inspect and tenure diff, on running processes. */
#include "shell.h"

/* Leaves $pid waiting for input after one step. It ends with the shell. */
#define START(launcher)                                                                      \
    "rm -f in out; mkfifo in out; " launcher " ./server $argument <in >out 2>log & pid=$!; " \
    "exec 3>in 4<out; step() { echo >&3; read -r number <&4; echo step $number; }; "         \
    "trap 'exec 3>&-; wait' EXIT; step; "

static int set_up(void **state) {
    return shell_enter(state) || shell_run("$CC -g -O2 $SUBJECTS/server.c -o server");
}

TEST(reports_on_a_process_that_goes_on) {
    expect(0,
           "was still running*100,000 bytes in 100 blocks still reachable from remember"
           "*kept alive by global cache*SUMMARY:*step 2",
           START("tenure run --mode=audit --snapshot=/dev/null") "tenure inspect $pid && step");
    expect(0, "== Tenure: ./server\n*was still running",
           START("tenure audit") "tenure inspect $pid");
}

TEST(ranks_sites_by_growth) {
    expect(0,
           "+200,000 bytes in +200 blocks from remember*still reachable: +195.3 KiB, to 293.0 KiB"
           "*+10,000 bytes in +200 blocks from forget*definitely lost: +"
           "*SUMMARY: +210,000 bytes in +400 blocks",
           START("tenure audit") "tenure inspect -q --snapshot=old $pid >/dev/null; step; step; "
                                 "tenure inspect -q --snapshot=new $pid >/dev/null; tenure diff "
                                 "old new");
    expect(0, "Shrank: 2 sites*-200,000 bytes in -200 blocks from remember*the later one",
           "tenure diff new old");
    expect(0, "[[]-210000,-10000,-200000]",
           "tenure diff --json=- new old | jq -c '[.growth.bytes, .sites[].growth.bytes]'");
    expect(0, "SUMMARY: 0 bytes in 0 blocks", "tenure diff old old");
}

TEST(compares_separate_runs) {
    prepare("seq 1 | tenure audit --snapshot=short ./server && "
            "seq 3 | tenure audit --snapshot=long ./server");
    expect(0, "Grew, or changed kind: 2 sites*+200,000 bytes in +200 blocks from remember",
           "tenure diff short long");
    expect(0, "server is from two builds",
           "mkdir other && $CC $SUBJECTS/server.c -o other/server && "
           "seq 1 | tenure audit --snapshot=rebuilt other/server && tenure diff short rebuilt");
    expect(125, "two snapshots are needed", "tenure diff short");
}

TEST(gives_totals_in_the_other_modes) {
    expect(0, "this is collect mode*definitely lost*Memory:*step 2",
           START("tenure run --collect") "tenure inspect $pid && step");
    expect(
        0, "this is manual mode*Memory:*SUMMARY: * in use*SUMMARY: +* bytes in +200 blocks\n",
        START(
            "tenure run --inspect") "tenure inspect --snapshot=old $pid && step && "
                                    "tenure inspect -q --snapshot=new $pid && tenure diff old new");
}

TEST(blames_none_of_its_own_blocks_on_a_collected_process) {
    expect(0, "definitely lost: 0 bytes in 0 blocks",
           "rm -f in out; mkfifo in out && "
           "{ tenure run --collect cat <in >out & } && exec 3>in 4<out && "
           "echo started >&3 && read -r _ <&4 && tenure inspect $!");
}

TEST(finds_a_process_whose_main_thread_has_exited) {
    expect(0, "was still running*SUMMARY:*step 2",
           "argument=threaded; " START(
               "tenure run --inspect") "while test -e /proc/$pid/net/unix; do sleep 0.01; done; "
                                       "tenure inspect $pid && step");
}

TEST(leaves_other_processes_alone) {
    expect(0, "is not listening*step 2", START("") "tenure inspect $pid; test $? = 125 && step");
    expect(0, "is not listening*step 2", START("tenure run") "tenure inspect $pid || step");
    expect(125, "no running process 2147483647", "tenure inspect 2147483647");
    expect(125, "'server' is not a process ID", "tenure inspect server");
}

TEST(gives_up_on_a_stopped_process) {
    expect(0, "did not answer in time*step 2",
           START("tenure run --inspect") "kill -STOP $pid; "
                                         "while grep -L 'T (stopped)' /proc/$pid/task/*/status | "
                                         "grep -q .; do :; done; "
                                         "tenure inspect --timeout=1 $pid; kill -CONT $pid; step");
}

#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

TEST(passes_on_a_refusal) {
    require("chmod 755 . && cp $BUILD/tenure . && " AS_NOBODY "./tenure --version");
    expect(0, "refused: *step 2",
           START("tenure run --inspect") AS_NOBODY "./tenure inspect $pid || step");
}

TEST(explains_redis_on_the_first_screen) {
    require("redis-server --version");
    prepare("sh $SUBJECTS/evict.sh tenure inspect --log-file=text --json=json");
    expect(0, "Memory: *pinned *Fragmentation: *pinned by survivors from ", "head -n 24 text");
    prepare(
        "jq .ledger json && jq -e '.ledger | .pinned > 3 * .live and .pinned > .resident / 2 and "
        ".resident == .live + .leaked + .rounding + .pinned + .releasable + .metadata + .not_heap' "
        "json");
    prepare(
        "jq -e '(.sites | max_by(.pinned_bytes)) as $top | $top.pinned_bytes > .ledger.pinned / 2 "
        "and $top.reachable.blocks + $top.possible.blocks == 30000' json");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reports_on_a_process_that_goes_on),
        cmocka_unit_test(ranks_sites_by_growth),
        cmocka_unit_test(compares_separate_runs),
        cmocka_unit_test(gives_totals_in_the_other_modes),
        cmocka_unit_test(finds_a_process_whose_main_thread_has_exited),
        cmocka_unit_test(blames_none_of_its_own_blocks_on_a_collected_process),
        cmocka_unit_test(leaves_other_processes_alone),
        cmocka_unit_test(gives_up_on_a_stopped_process),
        cmocka_unit_test(passes_on_a_refusal),
        cmocka_unit_test(explains_redis_on_the_first_screen),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

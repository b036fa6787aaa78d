/* tenure inspect, stats, control and diff, on running processes. */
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
           START("tenure run --collect --sample=0") "tenure inspect $pid && step");
    expect(
        0,
        "this is manual mode*Memory:*blocks in use\n  rounding*SUMMARY: * in use*SUMMARY: +* bytes "
        "in +200 blocks\n",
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

#define ASK_RELAY(argument)                                                                      \
    "rm -f in out; mkfifo in out; tenure run --inspect ./relay " argument " <in >out & pid=$!; " \
    "exec 3>in 4<out; trap 'exec 3>&-; wait' EXIT; read -r _ <&4; "                              \
    "for n in $(seq 12); do tenure stats $pid; done | grep -c live_bytes"

TEST(is_answered_while_threads_exit) {
    prepare("$CC $SUBJECTS/relay.c -o relay");
    expect(0, "12\n", ASK_RELAY(""));
    expect(0, "12\n", ASK_RELAY("leave"));
}

TEST(leaves_other_processes_alone) {
    expect(0, "is not listening*step 2", START("") "tenure inspect $pid; test $? = 125 && step");
    expect(0, "is not listening*step 2", START("tenure run") "tenure inspect $pid || step");
    expect(0, "is not listening*step 2",
           START("tenure run --compact") "tenure control $pid trim || step");
    expect(125, "no running process 2147483647", "tenure inspect 2147483647");
    expect(125, "'server' is not a process ID", "tenure inspect server");
}

TEST(gives_up_on_a_stopped_process) {
    expect(0, "did not answer in time: it is stopped*step 2",
           START("tenure run --inspect") "kill -STOP $pid; "
                                         "while grep -L 'T (stopped)' /proc/$pid/task/*/status | "
                                         "grep -q .; do :; done; "
                                         "tenure inspect --timeout=1 $pid; kill -CONT $pid; step");
}

#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

#define AS_OTHER "setpriv --reuid=65533 --regid=65533 --clear-groups "

/* In a user namespace with no mapping, every user looks like the process's own. */
TEST(only_the_owner_and_root_may_ask) {
    require("chmod 755 . && cp $BUILD/tenure $BUILD/.libs/libtenure.so . && " AS_OTHER
            "unshare -U ./tenure --version");
    expect(0, "no permission*no permission*live_bytes*live_bytes*step 2",
           START(AS_OTHER "unshare -U env LD_PRELOAD=./libtenure.so TENURE_OPTIONS=inspect=1")
               AS_NOBODY "./tenure inspect $pid || " AS_NOBODY "./tenure control $pid trim || "
                         "{ " AS_OTHER "./tenure stats $pid && tenure stats $pid && step; }");
}

#define CONTAINER "unshare --net --ipc --pid --fork --mount-proc "

TEST(reaches_into_a_container) {
    require(CONTAINER "true");
    expect(
        0, "Process 1 *was still running*step 2",
        START(CONTAINER "tenure run --collect") "tenure inspect $(cat /proc/$pid/task/*/children)"
                                                " && step");
}

TEST(sends_nothing_into_a_sandbox) {
    prepare("$CC -D_GNU_SOURCE -I$SUBJECTS/../../../src -shared -fPIC $SUBJECTS/confine.c -o "
            "confine.so");
    expect(
        0, "seccomp filter of its own*step 2",
        START("ROUTE=0 LD_PRELOAD=./confine.so tenure run --collect") "tenure stats $pid || step");
    expect(
        0, "seccomp filter of its own*step 2",
        START("ROUTE=3 LD_PRELOAD=./confine.so tenure run --collect") "tenure stats $pid || step");
}

TEST(serves_several_askers_at_once) {
    expect(
        0, "8\nstep 2",
        START("tenure run --collect") "(for n in $(seq 8); do tenure stats --json $pid >$n.out & "
                                      "done; wait); cat ?.out | jq .pid | grep -cx $pid; step");
}

TEST(gives_statistics_and_takes_orders) {
    expect(
        0,
        "[[]0,false,\"automatic collections only rehearse until more than 8 MB is unreachable\"]"
        "*[[]1,false,\"automatic*[[]2,false,\"tenure control asked for that\"]"
        "*refused: tenure control asked for that*step 2",
        START("tenure run --collect") "show() { tenure stats --json $pid | jq -c "
                                      "'[.collections[2], .reclaiming, .why_not_reclaiming]'; }; "
                                      "show && tenure control $pid collect && show && tenure stats "
                                      "--json $pid | jq -e "
                                      "'.reclaimed_bytes > 3000 and .longest_pause_nanoseconds == "
                                      ".pause_nanoseconds and "
                                      ".peak_resident_bytes > .live_bytes and .live_bytes > "
                                      "100000' && "
                                      "tenure control $pid trim && tenure control $pid compact && "
                                      "tenure control $pid stop-reclaiming && show && ! tenure "
                                      "control $pid collect && step");
    expect(0,
           "reclaiming  * no: it is not in collect mode*# TYPE tenure_collections_total counter"
           "*tenure_collections_total{generation=\"2\"} 0*tenure_reclaiming 0*refused: it "
           "needs*step 2",
           START("tenure run --inspect") "tenure stats $pid && tenure stats --prometheus $pid && "
                                         "! tenure control $pid compact && step");
    expect(125, "unknown action 'sweep': expected collect, trim",
           "tenure control 2147483647 sweep");
    expect(125, "no action given", "tenure control 2147483647");
    expect(125, "no process ID given", "tenure control");
    expect(125, "exclude each other", "tenure stats --json --prometheus 2147483647");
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
        cmocka_unit_test(is_answered_while_threads_exit),
        cmocka_unit_test(leaves_other_processes_alone),
        cmocka_unit_test(gives_up_on_a_stopped_process),
        cmocka_unit_test(only_the_owner_and_root_may_ask),
        cmocka_unit_test(reaches_into_a_container),
        cmocka_unit_test(sends_nothing_into_a_sandbox),
        cmocka_unit_test(serves_several_askers_at_once),
        cmocka_unit_test(gives_statistics_and_takes_orders),
        cmocka_unit_test(explains_redis_on_the_first_screen),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

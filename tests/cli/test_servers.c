/* tenure compare with servers and whole trees of processes. */
#include <stdlib.h>

#include "cli/support.h"
#include "shell.h"

#define ONCE "tenure compare -n1 --columns glibc "
/* The load takes the server's mark away, so that the next run does not seem ready. */
#define MARKED "--settle=0 --ready='test -s up' "
#define SERVE ONCE MARKED "--load='rm up' "
#define SERVE_BOTH "tenure compare -n1 --columns glibc,tenure " MARKED

/* Keeps the status of what came before, and says how many of the processes in `pids` are left. */
#define COUNT_LEFT                                                                               \
    "; status=$?; left=0; for pid in $(cat pids); do test -e /proc/$pid && left=$((left + 1)); " \
    "done; echo \"left $left of $(wc -l <pids)\"; exit $status"

/* A cell of the table with 64 MiB and a small program or two, and one with just the programs. */
#define LARGE "\n  glibc     6[4-9].? MiB"
#define SMALL "\n  glibc      [0-9].? MiB"

static int enter(void **state) {
    return shell_enter(state) ||
           shell_run("$CC -D_GNU_SOURCE -w -pthread \"$SUBJECTS/holder.c\" -o holder");
}

static int clean(void **state) {
    (void)state;
    return shell_run("rm -f up pids log");
}

TEST(counts_a_daemon_and_ends_it) {
    expect(0, "peak memory" LARGE "*settled memory" LARGE "*left 0 of 2",
           SERVE "./holder daemon hold=64 mark=pids mark=up" COUNT_LEFT);
}

TEST(counts_shared_pages_once) {
    static const char *const steps[] = {"hold=64 fork=3 mark=up", "alias=64 fork=1 mark=up",
                                        "hold=64 vfork=up", "thread hold=64 mark=up"};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        char *command = formatted(SERVE "./holder %s", steps[i]);
        expect(0, "settled memory" LARGE, command);
        free(command);
    }
    expect(0, "peak memory" LARGE, SERVE "./holder hold=64 fork=3 mark=up");
}

TEST(counts_merged_pages_that_are_not_mapped_in) {
    expect(0, "settled memory" LARGE,
           SERVE "--env glibc:TENURE_OPTIONS=compact=1 ./holder merge=64 mark=up");
}

TEST(names_no_winner_for_memory_outside_the_heap) {
    expect(0,
           "keeps its memory elsewhere*under tenure, 3[23].? MiB was outside the heap*"
           "Verdict: *. Memory has no winner, since * outside malloc.\n",
           SERVE_BOTH "-n4 --load='rm up' ./holder hold=32 mark=up");
    prepare(SERVE_BOTH "--load='rm up' ./holder hold=32 malloc=8 mark=up >text && "
                       "! grep elsewhere text");
    prepare(SERVE_BOTH "--load='rm up' ./holder mark=up >text && ! grep elsewhere text");
}

TEST(tells_the_peak_from_what_settles) {
    expect(0, "peak memory" LARGE "*settled memory" SMALL, SERVE "./holder hold=64 drop mark=up");
}

TEST(adds_up_the_processes_of_a_batch_command) {
    expect(0, "peak memory" LARGE "*left processes running*left 0 of 4",
           ONCE "sh -c 'for i in 1 2; do ./holder daemon hold=32 mark=pids mark=up; "
                "until test -s up; do sleep 0.01; done; rm up; done'" COUNT_LEFT);
}

TEST(preloads_only_the_server_and_gives_the_load_the_input) {
    expect(0, "glibc */libc.so.6\n*tenure */libtenure.so*\nglibc none in\ntenure none in\n",
           "echo in | LD_PRELOAD=libm.so.6 " SERVE_BOTH
           "--load='rm up; echo $TENURE_COLUMN ${LD_PRELOAD-none} $(cat) >>log' "
           "sh -c 'cat; exec ./holder mark=up' && cat log");
}

TEST(waits_until_a_server_listens_or_idles) {
    prepare(ONCE "--settle=0 --load='rm up' ./holder hold=64 mark=up unix spin");
    prepare(ONCE "--settle=0 --load='rm up' ./holder hold=64 mark=up tcp spin");
    expect(1, "the load exited with status 7", ONCE "--load='rm up && exit 7' ./holder mark=up");
    expect(1, "not ready within the --timeout of 0.2 s (it neither listened*",
           ONCE "--timeout=0.2 --load=true ./holder spin");
}

TEST(lets_the_server_settle) {
    expect(0, "waited 1\n",
           ONCE "--settle=0.3 --load=true --json=- ./holder unix | tr -d ' ,' | awk -F: "
                "'/load_end/ { end = $2 } /^]/ && timed { print \"waited\", (last >= end + 0.3); "
                "exit } { last = $1 } /^\"seconds/ { timed = 1 }'");
}

TEST(never_loads_a_server_that_was_there_before) {
    expect(125, "--ready succeeds before the server is started",
           ONCE "--ready=true --load='touch log' ./holder");
    prepare("test ! -e log");
    /* The mark is stale in the second run, and the server slow. */
    prepare(ONCE MARKED "--load='rm log' ./holder hold=64 mark=log mark=up unix");
}

TEST(waits_for_an_address_that_the_last_run_used) {
    prepare("echo 'echo >>log; test $(wc -l <log) != $1 && exec ./holder mark=up; "
            "echo bind: Address already in use; exit 1' >picky");
    expect(0, "starts 3\n", SERVE "sh picky 2 && echo starts $(wc -l <log)");
    expect(1, "status 1 before it was ready: bind: Address already in use",
           "rm log; " SERVE "sh picky 1");
}

TEST(says_why_a_server_did_not_start) {
    expect(1, "under glibc, the server exited with status 3 before it was ready: not as root See",
           SERVE "sh -c 'echo not as root; echo; echo See >&2; exit 3'");
    expect(1, "the server exited with status 0 before it was ready", SERVE "true");
    expect(1, "not ready within the --timeout of 0.1 s (--ready ",
           ONCE "--timeout=0.1 --ready=false --load=true ./holder");
    expect(125, "--ready exited with status 127: *absent",
           ONCE "--ready=absent --load=true ./holder");
}

TEST(flags_a_server_that_dies) {
    expect(1, "WARNING: tenure: the server was killed by signal 9 (Killed) under the load",
           SERVE_BOTH "--load='pid=$(cat up); rm up; test $TENURE_COLUMN = glibc || "
                      "{ kill -9 $pid; sleep 600; }' ./holder daemon mark=up");
    expect(1, "the server was killed by signal 6 (Aborted) as it ended",
           "ulimit -c 0; " SERVE "./holder fragile mark=up");
}

TEST(ends_everything_when_the_load_fails) {
    expect(1, "the load exited with status 4: refused*left 0 of 2",
           ONCE MARKED "--load='sleep 600 & echo $! >>pids; echo refused; exit 4' "
                       "./holder daemon mark=pids mark=up" COUNT_LEFT);
}

TEST(kills_what_ignores_sigterm) {
    expect(1, "not ready within*\nleft 0\n",
           "trap '' TERM; " ONCE "--timeout=0.1 --load=true --ready=false \"$PWD/holder\"; "
           "status=$?; echo left $(grep -ls \"^$PWD/holder\" /proc/[0-9]*/cmdline | wc -l); exit "
           "$status");
}

#define INTERRUPTED(signal)                                                                    \
    "mkdir -p tmp; TMPDIR=tmp sh -c 'export TOP=$$; exec env --default-signal \"$@\"' - " ONCE \
        MARKED "--load='echo $$ >>pids; kill -" signal " $TOP; exec sleep 600' "               \
    "./holder daemon mark=pids mark=up"

TEST(ends_everything_at_an_interrupt) {
    expect(130, "left 0 of 2", INTERRUPTED("INT") COUNT_LEFT);
    prepare("rmdir tmp");
}

TEST(ends_everything_after_being_killed) {
    expect(0, "left 0 of 2",
           INTERRUPTED("KILL") "; for pid in $(cat pids); do "
                               "timeout 60 tail -s 0.01 --pid=$pid -f /dev/null; done" COUNT_LEFT);
}

TEST(survives_a_server_that_signals_its_group) {
    prepare("setsid -w " SERVE "sh -c 'trap \"\" USR2; kill -USR2 0; exec ./holder mark=up'");
}

TEST(flags_a_server_that_lost_its_preload) {
    expect(1, "tenure  unknown*WARNING: tenure: holder did not report whose malloc",
           SERVE_BOTH "--load='rm up' env -u LD_PRELOAD ./holder daemon mark=up");
}

TEST(proves_the_malloc_of_another_user) {
    require("setpriv --reuid=65534 test -r \"$BUILD/.libs/malloc-probe.so\" && "
            "setpriv --reuid=65534 test -x \"${TMPDIR:-/tmp}\"");
    expect(0, "glibc */libc.so.6\n",
           "chmod 711 . && chmod 755 holder && " ONCE
           "--settle=0 --load=true setpriv --reuid=65534 ./holder unix");
}

TEST(writes_json_and_a_page) {
    expect(0,
           "\"load\": \"rm up*\"verdict\": \"none*\"settled_bytes\": {*\"metrics\": {*\"<b>\": {*"
           "\"median\": 12.5,*\"timelines\": *\"load_end\": *\"bytes\": [[]\n",
           SERVE_BOTH "--load='rm up; echo 12.5 \"<i>\"' --metric='<b>=[0-9.]+' --html=page.html "
                      "--json=- ./holder mark=up '<u>'");
    expect(0, "lines 2 dots 14 markup 0\n",
           "echo lines $(grep -c '<polyline points=\"[0-9]' page.html) "
           "dots $(grep -o '<circle' page.html | wc -l) markup $(grep -c '<[biu]>' page.html)");
}

TEST(names_bad_arguments) {
    expect(125, "--settle is for a server, and needs --load", ONCE "--settle=1 true");
    expect(125, "--ready is for a server, and needs --load", ONCE "--ready=true true");
    expect(125, "'5m' for --settle", ONCE "--load=true --settle=5m true");
    expect(125, "'nan' for --timeout", ONCE "--load=true --timeout=nan true");
    expect(125, "--load needs a command", ONCE "--load=' ' true");
    expect(125, "cannot write absent/page", ONCE "--html=absent/page true");
    expect(125, "--json and --html both name '-'", ONCE "--html=- --json=- true");
}

#define CLEAN_TEST(name) cmocka_unit_test_setup(name, clean)

int main(void) {
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(counts_a_daemon_and_ends_it),
        CLEAN_TEST(counts_shared_pages_once),
        CLEAN_TEST(counts_merged_pages_that_are_not_mapped_in),
        CLEAN_TEST(names_no_winner_for_memory_outside_the_heap),
        CLEAN_TEST(tells_the_peak_from_what_settles),
        CLEAN_TEST(adds_up_the_processes_of_a_batch_command),
        CLEAN_TEST(preloads_only_the_server_and_gives_the_load_the_input),
        CLEAN_TEST(waits_until_a_server_listens_or_idles),
        CLEAN_TEST(lets_the_server_settle),
        CLEAN_TEST(never_loads_a_server_that_was_there_before),
        CLEAN_TEST(waits_for_an_address_that_the_last_run_used),
        CLEAN_TEST(says_why_a_server_did_not_start),
        CLEAN_TEST(flags_a_server_that_dies),
        CLEAN_TEST(ends_everything_when_the_load_fails),
        CLEAN_TEST(kills_what_ignores_sigterm),
        CLEAN_TEST(ends_everything_at_an_interrupt),
        CLEAN_TEST(ends_everything_after_being_killed),
        CLEAN_TEST(survives_a_server_that_signals_its_group),
        CLEAN_TEST(flags_a_server_that_lost_its_preload),
        CLEAN_TEST(proves_the_malloc_of_another_user),
        CLEAN_TEST(writes_json_and_a_page),
        CLEAN_TEST(names_bad_arguments),

    };
    return cmocka_run_group_tests(tests, enter, shell_leave);
}

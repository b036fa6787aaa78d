/* What other people's tools read, and serve. */
#include <stdlib.h>

#include "shell.h"

#define PPROF "HOME=$PWD go tool pprof -symbolize=none -unit=B -nodefraction=0 "
#define SERVE \
    "rm -rf cache; DEBUGINFOD_CACHE_PATH=$PWD/cache /usr/bin/python3 $SUBJECTS/serve.py server "

static int set_up(void **state) {
    unsetenv("DEBUGINFOD_URLS");
    return shell_enter(state) ||
           shell_run(
               "$CC -g -O2 $SUBJECTS/leaks.c -o leaks && $CC -g $SUBJECTS/growing.c -o growing && "
               "tenure audit --snapshot=old ./growing 3 && tenure audit --snapshot=new ./growing 1 "
               "5");
}

TEST(pprof_reads_names_lines_and_amounts) {
    require("go version");
    prepare("tenure audit --pprof=profile --json=json ./leaks");
    expect(0, "File: leaks*Type: inuse_space*of 73404B total* 70000B * keep_table *leaks.c:",
           PPROF "-top -lines profile");
    expect(0, "of 3064B total*3000B * lose_buffers*new_node (inline)",
           PPROF "-top -sample_index=leaked_space profile");
    prepare(PPROF "-top -sample_index=alloc_objects profile | grep -E \"of $(jq "
                  "'[.sites[].allocated.blocks] | add' json)B? total\"");
    expect(0,
           "alloc_objects/count alloc_space/bytes inuse_objects/count "
           "inuse_space/bytes*peak_space/bytes",
           PPROF "-raw profile");
}

TEST(diff_writes_growth_for_pprof_and_flame_graphs) {
    expect(0, "main;lose_fresh 0 500\nmain;lose_old 100 100\nmain;lose_old 300 100\n",
           "tenure diff --folded=- old new | sort");
    require("go version");
    expect(0, " 500B * lose_fresh* -200B * lose_old",
           "tenure diff --pprof=growth old new >/dev/null && " PPROF "-top growth");
}

TEST(fetches_debug_files_only_when_asked) {
    require("/usr/bin/python3 -c ''");
    prepare(
        "$CC -g -O2 -Wl,--build-id=0xabcdef01 $SUBJECTS/leaks.c -o full && strip -o bare full && "
        "mkdir -p server/buildid/abcdef01 && mv full server/buildid/abcdef01/debuginfo && "
        "tenure audit --snapshot=saved ./bare");
    expect(0, "GET /buildid/abcdef01/debuginfo*lost from lose_buffers (leaks.c:",
           SERVE "tenure report --debuginfod saved");
    expect(0, "lost from bare+0x",
           SERVE "tenure report saved >text 2>&1 && ! grep GET text && cat text");
    expect(0, "lost from bare+0x",
           "cp leaks server/buildid/abcdef01/debuginfo && " SERVE
           "tenure report --debuginfod saved");
    expect(125, "needs the address of a server in DEBUGINFOD_URLS",
           "tenure report --debuginfod saved");
}

TEST(fetches_what_debug_files_share) {
    require("/usr/bin/python3 -c '' && dwz --version");
    prepare("$CC -g -O2 -Wl,--build-id=0xabcdef01 $SUBJECTS/leaks.c -o full && cp full twin && "
            "dwz -m shared -M /nonexistent/shared full twin && mv full "
            "server/buildid/abcdef01/debuginfo && "
            "place=server/buildid/$(readelf -n shared | sed -n 's/.*Build ID: //p') && mkdir "
            "$place && mv shared $place/debuginfo");
    expect(0, "by new_node (leaks.c:*) [[]inlined]", SERVE "tenure report --debuginfod saved");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pprof_reads_names_lines_and_amounts),
        cmocka_unit_test(diff_writes_growth_for_pprof_and_flame_graphs),
        cmocka_unit_test(fetches_debug_files_only_when_asked),
        cmocka_unit_test(fetches_what_debug_files_share),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

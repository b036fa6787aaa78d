/* The names in a report, for each way that a program can be built, shipped and changed. */
#include "shell.h"

#define BUILD(flags) "$CC -O2 " flags " $SUBJECTS/leaks.c -o leaks"
#define SAVE "tenure audit --snapshot=saved ./leaks 2>/dev/null"
#define NAMED \
    "by xmalloc (leaks.c:*)\n    by new_node (leaks.c:*) [[]inlined]\n    by lose_node (leaks.c:"
#define UNNAMED "definitely lost from leaks+0x"

TEST(gives_lines_and_inlined_calls) {
    prepare(BUILD("-g") " && tenure audit ./leaks 2>text");
    prepare("for name in new_node lose_node; do "
            "line=$(grep -n \"in $name\" $SUBJECTS/leaks.c | cut -d: -f1); "
            "grep \"by $name (leaks.c:$line)\" text || exit; done");
    expect(0, NAMED "*)\n    by main (leaks.c:*)\n    and through", "cat text");
}

TEST(reads_each_form_of_dwarf) {
    static const char *const builds[] = {
        BUILD("-gdwarf-4"),        BUILD("-g -gz"),
        BUILD("-g -no-pie"),       BUILD("-g -flto"),
        BUILD("-g -gsplit-dwarf"), BUILD("-g") " && objcopy -R .debug_aranges leaks",
    };
    for (size_t i = 0; i < sizeof builds / sizeof *builds; i++) {
        prepare(builds[i]);
        expect(0, NAMED, "tenure audit ./leaks");
    }
}

TEST(falls_back_to_symbols_and_then_to_offsets) {
    expect(0, "definitely lost from lose_buffers (leaks+0x", BUILD("") " && tenure audit ./leaks");
    /* Exported functions lie all around the static ones, and must not lend them their names. */
    expect(
        0, UNNAMED "*    by main (leaks+0x",
        BUILD(
            "-g -rdynamic") " && cp leaks full && strip leaks && tenure audit --json=json ./leaks");
    expect(0, "null\nlose_buffers\n",
           "jq '.sites[0].stack[0].function' json && "
           "addr2line -fe full $(jq -r '.sites[0].stack[0].offset' json)");
}

TEST(finds_separate_debug_files) {
    prepare(BUILD("-g -Wl,--build-id=0xabcdef01") " && objcopy --only-keep-debug leaks split && "
                                                  "strip leaks && mkdir -p store/.build-id/ab && "
                                                  "cp split store/.build-id/ab/cdef01.debug");
    expect(0, UNNAMED, SAVE " && tenure report saved");
    expect(0, NAMED, "tenure report --debug-dir=store saved");
    expect(0, NAMED, "objcopy --add-gnu-debuglink=split leaks && tenure report saved");
    expect(0, NAMED, "rm leaks && tenure report --debug-dir=store saved");
}

TEST(checks_a_debug_link_without_a_build_id) {
    prepare(
        BUILD("-g -Wl,--build-id=none") " && objcopy --only-keep-debug leaks split && "
                                        "strip leaks && objcopy --add-gnu-debuglink=split leaks");
    expect(0, NAMED, SAVE " && tenure report saved");
    expect(0, UNNAMED, "echo >>split && tenure report saved");
}

TEST(takes_no_names_from_a_changed_binary) {
    prepare(BUILD("-g") " && " SAVE " && mkdir old && mv leaks old");
    expect(0, UNNAMED "*/leaks is missing", "tenure report saved");
    expect(0, UNNAMED "*/leaks has changed", BUILD("-g -O1") " && tenure report saved");
    expect(0, NAMED, "tenure report --debug-dir=old saved");
    expect(0, UNNAMED "*/leaks cannot be read", "rm leaks && mkfifo leaks && tenure report saved");
    expect(0, UNNAMED "*/leaks has changed",
           "rm leaks && " BUILD(
               "-g -Wl,--build-id=none") " && " SAVE
                                         " && touch -d tomorrow leaks && tenure report saved");
}

TEST(never_asks_a_debuginfod_server) {
    require("strace -o /dev/null true");
    prepare(BUILD("-s") " && " SAVE " && DEBUGINFOD_URLS=file://$PWD/server "
                        "strace -f -o calls -e trace=%network,%file tenure report saved");
    prepare("grep saved calls && ! grep -E 'socket|debuginfod|/server' calls");
}

TEST(demangles_and_looks_past_the_standard_library) {
    expect(0,
           "400 bytes in 1 block indirectly lost from shop::Cart<int>::fill(int) (allocators.cc:"
           "*at operator new(unsigned long)\n    by ",
           "$CXX -g $SUBJECTS/allocators.cc -o allocators && tenure audit ./allocators");
    expect(0, "13 bytes in 1 block definitely lost from main (allocators.cc:*by strdup (",
           "tenure audit ./allocators");
}

TEST(names_code_in_an_unloaded_library) {
    expect(
        0, "555 bytes in 1 block definitely lost from plugin_work (plugin.c:",
        "$CC -g -shared -fPIC $SUBJECTS/plugin.c -o plugin.so && $CC $SUBJECTS/plugin.c -o host && "
        "tenure audit --snapshot=saved ./host 2>/dev/null && cd / && tenure report $OLDPWD/saved");
}

TEST(keeps_site_ids_across_runs_and_places) {
    prepare(BUILD(
        "-g") " && mkdir moved && strip -o moved/leaks leaks && "
              "ids() { tenure audit -q --json=- $1 2>/dev/null | jq -r '.sites[].id' | sort; } && "
              "ids ./leaks >first && ids moved/leaks >second && cmp first second && "
              "test $(uniq first | wc -l) -ge 6");
}

TEST(names_code_in_a_plugin_whose_path_has_gone) {
#define FROM_PLUGIN "555 bytes in 1 block definitely lost from plugin_work (plugin.c:"
    prepare("$CC -g -shared -fPIC $SUBJECTS/plugin.c -o plugin.so && $CC $SUBJECTS/host.c -o host");
    expect(0, FROM_PLUGIN, "tenure audit ./host chdir");
    expect(0, FROM_PLUGIN, "LD_LIBRARY_PATH=. tenure audit ./host searched");
    expect(0, FROM_PLUGIN,
           "tenure audit --snapshot=saved ./host unlink 2>/dev/null && tenure report saved");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_lines_and_inlined_calls),
        cmocka_unit_test(reads_each_form_of_dwarf),
        cmocka_unit_test(falls_back_to_symbols_and_then_to_offsets),
        cmocka_unit_test(finds_separate_debug_files),
        cmocka_unit_test(checks_a_debug_link_without_a_build_id),
        cmocka_unit_test(takes_no_names_from_a_changed_binary),
        cmocka_unit_test(never_asks_a_debuginfod_server),
        cmocka_unit_test(demangles_and_looks_past_the_standard_library),
        cmocka_unit_test(names_code_in_an_unloaded_library),
        cmocka_unit_test(keeps_site_ids_across_runs_and_places),
        cmocka_unit_test(names_code_in_a_plugin_whose_path_has_gone),
    };
    return cmocka_run_group_tests(tests, shell_enter, shell_leave);
}

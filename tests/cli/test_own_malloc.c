/* What the commands say of a program whose malloc or operator new is not simply Tenure's. */
#include <stdlib.h>

#include "shell.h"

#define BLIND "the program has its own malloc, so Tenure cannot see its heap"
#define COMPARE "tenure compare -n1 --columns glibc,tenure "

static int set_up(void **state) {
    return shell_enter(state) ||
           shell_run("$CC -c -fno-builtin $SUBJECTS/../../replacing/own_malloc.c -o own.o && "
                     "$CC -c -fno-builtin -D_GNU_SOURCE -DWRAPPER "
                     "$SUBJECTS/../../replacing/own_malloc.c -o wrapper.o && "
                     "$CC -g -O2 -c $SUBJECTS/leaks.c && $CXX -std=c++17 -g -O1 -c "
                     "$SUBJECTS/operators.cc && "
                     "$CC leaks.o own.o -o own && $CC leaks.o wrapper.o -o wrapper");
}

TEST(audit_never_calls_it_clean) {
    expect(125, "Note: " BLIND "\n\nSUMMARY: the heap could not be examined",
           "tenure audit -q --error-exitcode=9 --json=json --snapshot=saved ./own");
    expect(0, "[[]null,null,[[]\"" BLIND "\"]]", "jq -c '[.leaks, .in_use, .notes]' json");
    expect(125, BLIND, "tenure audit -q --error-exitcode=9 sh -c './own; true'");
    expect(125, BLIND, "tenure report saved");
    expect(0, "[[]tenure: cannot examine the heap: " BLIND "]",
           "echo \"[$(tenure run --mode=audit ./own 2>&1)]\"");
}

TEST(inspect_says_so) {
    prepare("echo '#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
            "int main(void) { char line[64]; sprintf(line, \"tenure inspect %d\", getpid()); "
            "unsetenv(\"LD_PRELOAD\"); return WEXITSTATUS(system(line)); }' >asks.c && "
            "$CC asks.c own.o -o asks");
    expect(125, "refused: " BLIND, "tenure run --inspect ./asks");
    expect(125, "refused: " BLIND, "tenure run --collect ./asks");
}

TEST(other_options_say_so) {
    expect(0, "tenure: reclaiming nothing: " BLIND, "tenure run --collect ./own");
    expect(0, "tenure: compacting nothing: " BLIND, "tenure run --compact ./own");
    expect(0, "[[]tenure: " BLIND "]", "echo \"[$(tenure run --stats ./own 2>&1)]\"");
    expect(0, "[[]]", "echo \"[$(tenure run ./own 2>&1)]\"");
}

TEST(a_wrapper_is_audited_and_compared) {
    expect(9, "definitely lost: 3,040 bytes", "tenure audit --error-exitcode=9 ./wrapper");
    expect(0, "tenure */libtenure.so", COMPARE "./wrapper");
}

TEST(a_malloc_that_passes_on_only_large_blocks_is_its_own) {
    prepare(
        "echo '#include <dlfcn.h>\nvoid *__libc_malloc(size_t); void *malloc(size_t n) { return "
        "(n < 4096 ? __libc_malloc : (void *(*)(size_t))dlsym(RTLD_NEXT, \"malloc\"))(n); }' | "
        "$CC -D_GNU_SOURCE -c -xc - -o hybrid.o && $CXX operators.o hybrid.o -o hybrid");
    expect(125, BLIND, "tenure audit --error-exitcode=9 ./hybrid");
}

TEST(a_stub_or_an_import_is_no_definition) {
    prepare("echo 'void *malloc(unsigned long); void *address(void) { return malloc; }' >stub.c && "
            "$CC -fno-pic -no-pie -Wl,--hash-style=sysv stub.c leaks.o -o stub");
    expect(9, "definitely lost: 3,040 bytes", "tenure audit --error-exitcode=9 ./stub");
    expect(9, "definitely lost: 3,040 bytes",
           "$CC -Wl,--hash-style=sysv leaks.o -o imports && tenure audit --error-exitcode=9 "
           "./imports");
}

TEST(a_linked_allocators_new_is_audited_and_compared) {
    require("$CXX operators.o -l:libjemalloc.so.2 -o linked");
    expect(9, "definitely lost: 836 bytes in 8 blocks", "tenure audit --error-exitcode=9 ./linked");
    expect(0, "Note: glibc: libstdc++.so.6 was preloaded too", "tenure compare -n1 ./linked");
    prepare("$CC -shared -fPIC -fno-builtin $SUBJECTS/../../replacing/own_malloc.c -o plain.so");
    expect(1, "WARNING: plain: ./linked took operator new from */libjemalloc.so.2",
           "tenure compare -n1 --with plain=./plain.so --columns plain ./linked");
}

TEST(compare_follows_a_replaced_new) {
    prepare(
        "echo 'void *malloc(unsigned long); void *_Znwm(unsigned long n) { return malloc(n); }' "
        ">thin.c && $CC -rdynamic thin.c empty.c -o thin && "
        "echo 'char pool[4096]; void *_Znwm(unsigned long n) { return pool; }' >pool.c && "
        "$CC -rdynamic pool.c empty.c -o inside && $CC -shared -fPIC pool.c -o pool.so && "
        "$CC empty.c -Wl,--no-as-needed ./pool.so -o beside");
    expect(0, "wall time", COMPARE "./thin");
    expect(1, "WARNING: tenure: ./inside took operator new from ./inside*cannot see that heap",
           COMPARE "./inside");
    expect(1, "glibc: ./beside took operator new from ./pool.so*tenure: ./beside took operator new",
           COMPARE "./beside");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(audit_never_calls_it_clean),
        cmocka_unit_test(inspect_says_so),
        cmocka_unit_test(other_options_say_so),
        cmocka_unit_test(a_wrapper_is_audited_and_compared),
        cmocka_unit_test(a_malloc_that_passes_on_only_large_blocks_is_its_own),
        cmocka_unit_test(a_stub_or_an_import_is_no_definition),
        cmocka_unit_test(a_linked_allocators_new_is_audited_and_compared),
        cmocka_unit_test(compare_follows_a_replaced_new),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

/* C++'s new and delete, with each runtime, beside other allocators and the program's own forms. */
#include "replacing/build.h"

/* The unwinder is LLVM's or gcc's, as the system built it. */
#define LIBCXX " -Wl,--copy-dt-needed-entries -l:libc++.so.1 -l:libc++abi.so.1"
#define STATIC_RUNTIME " -static-libstdc++"

static void compile(const char *name) {
    BUILD(COMPILE SOURCE "host.c && " COMPILE CXX_FLAGS SOURCE "%s.cc", name);
}

TEST(every_form_keeps_the_rules) {
    compile("rules");
    BUILD("c++ host.o rules.o -o program");
    assert_output_in_every_mode("./program", "done\n");
}

TEST(so_does_a_plugin_of_a_c_program) {
    compile("rules");
    BUILD("cc host.o -o host && c++ -shared rules.o -o shared.so && "
          "c++ -shared rules.o" STATIC_RUNTIME " -Wl,--hash-style=sysv -o static.so");
    assert_output_in_every_mode("./host ./shared.so", "done\ndone\n");
    assert_output_in_every_mode("./host ./static.so ./shared.so", "done\ndone\ndone\ndone\n");
}

TEST(libcxx_serves_alone_or_beside_libstdcxx) {
    if (!has_library("libc++.so.1")) skip();
    compile("rules");
    BUILD("cc host.o -o host && cc host.o rules.o" LIBCXX " -o program && "
          "cc -shared rules.o" LIBCXX " -o llvm.so && c++ -shared rules.o -o gnu.so");
    assert_output_in_every_mode("./program", "done\n");
    assert_output_in_every_mode("./host ./gnu.so ./llvm.so", "done\ndone\ndone\ndone\n");
}

static void assert_displaces(const char *library) {
    if (!has_library(library)) skip();
    compile("rules");
    BUILD(COMPILE CXX_FLAGS SOURCE "leaky.cc" SOURCE "handover.cc");
    BUILD("c++ -O1 -shared -fPIC -DMAKER" SOURCE "handover.cc" STATIC_RUNTIME
          " -Wl,--exclude-libs,ALL -o maker.so");
    BUILD("for name in rules leaky handover; do "
          "c++ host.o $name.o" KEEP_ALL "-l:%s ./maker.so -o $name || exit; done",
          library);
    assert_output_in_every_mode("./rules", "done\n");
    assert_output_in_every_mode("./handover", "700000\n");
    assert_output(process_run(PRELOADED "mode=collect ./leaky"), "bounded\n");
}

TEST(jemalloc_is_displaced) { assert_displaces("libjemalloc.so.2"); }
TEST(tcmalloc_is_displaced) { assert_displaces("libtcmalloc_minimal.so.4"); }
TEST(mimalloc_is_displaced) {
    assert_displaces(has_library("libmimalloc.so.2") ? "libmimalloc.so.2" : "libmimalloc.so.3");
}

static void assert_forwards_to(const char *forms) {
    compile("calls");
    BUILD(COMPILE CXX_FLAGS " %s" SOURCE "replacements.cc", forms);
    BUILD("c++ host.o calls.o replacements.o -o inside && c++ -shared replacements.o -o own.so && "
          "c++ host.o calls.o" KEEP_ALL "./own.so -o beside && c++ -shared calls.o -o calls.so && "
          "c++ host.o replacements.o" STATIC_RUNTIME
          " -Wl,--export-dynamic-symbol='_Z[nd]*' -o host");
    assert_unchanged_by_tenure("./inside", ".*\nown .*");
    assert_unchanged_by_tenure("./beside", ".*\nown .*");
    assert_unchanged_by_tenure("./host ./calls.so", ".*\nown .*");
}

TEST(other_forms_reach_replaced_single_ones) { assert_forwards_to("-DSINGLE"); }

TEST(other_forms_reach_replaced_array_and_sized_ones) { assert_forwards_to("-DARRAYS -DSIZED"); }

TEST(replacements_come_before_a_linked_allocator) {
    if (!has_library("libjemalloc.so.2")) skip();
    compile("calls");
    BUILD(COMPILE CXX_FLAGS " -DSINGLE" SOURCE "replacements.cc && "
                            "c++ host.o calls.o replacements.o -o plain && "
                            "c++ host.o calls.o replacements.o" KEEP_ALL
                            "-l:libjemalloc.so.2 -o linked");
    assert_output_in_every_mode("./linked", process_run("./plain")->output);
}

TEST(a_form_may_pass_on_to_the_next) {
    compile("rules");
    BUILD("echo '#include <dlfcn.h>\nvoid *_Znwm(unsigned long size) { return "
          "((void *(*)(unsigned long))dlsym(RTLD_NEXT, \"_Znwm\"))(size); }' >next.c && " COMPILE
          " next.c && c++ host.o rules.o next.o -o program");
    assert_output(process_run(PRELOADED "mode=manual ./program"), "done\n");
}

TEST(the_first_call_keeps_the_message_of_dlerror) {
    BUILD("echo '#include <dlfcn.h>\nint main() { dlopen(\"./absent\", RTLD_NOW); "
          "delete[] new char[1]; return !dlerror(); }' | c++ -xc++ - -o program");
    assert_output_in_every_mode("./program", "");
}

TEST(failure_without_a_runtime_is_explained) {
    BUILD("echo 'void *_Znwm(long), *_ZnwmRKSt9nothrow_t(long, void *); int main(void) { "
          "return _ZnwmRKSt9nothrow_t(-1, 0) || _Znwm(-1); }' | "
          "cc -xc - -xnone \"$TEST_LIBRARY\" -o program");
    assert_matches(process_run(PRELOADED " ./program")->errors,
                   "tenure: operator new.*: no memory, and no C\\+\\+ runtime .*");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(every_form_keeps_the_rules),
        SANDBOXED(so_does_a_plugin_of_a_c_program),
        SANDBOXED(libcxx_serves_alone_or_beside_libstdcxx),
        SANDBOXED(jemalloc_is_displaced),
        SANDBOXED(tcmalloc_is_displaced),
        SANDBOXED(mimalloc_is_displaced),
        SANDBOXED(other_forms_reach_replaced_single_ones),
        SANDBOXED(other_forms_reach_replaced_array_and_sized_ones),
        SANDBOXED(replacements_come_before_a_linked_allocator),
        SANDBOXED(a_form_may_pass_on_to_the_next),
        SANDBOXED(the_first_call_keeps_the_message_of_dlerror),
        SANDBOXED(failure_without_a_runtime_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

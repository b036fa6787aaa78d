/* Programs that define malloc themselves. tests/cli/test_own_malloc.c has what they are told. */
#include "replacing/build.h"

static void compile(const char *flags) {
    BUILD(COMPILE " %s" SOURCE "host.c" SOURCE "own_malloc.c && " COMPILE CXX_FLAGS SOURCE
                  "family.cc",
          flags);
}

TEST(the_functions_that_it_lacks_are_the_c_librarys) {
    compile("");
    BUILD("c++ host.o family.o own_malloc.o -o program");
    assert_unchanged_by_tenure("./program", ".*\nnew: 2 calls, counted 1.*reports 1 1\n");
}

TEST(its_own_are_reached_from_a_cxx_plugin) {
    compile("-DWHOLE");
    BUILD("cc -rdynamic host.o own_malloc.o -o host && c++ -shared family.o -o family.so");
    assert_unchanged_by_tenure("./host ./family.so", "realloc.*: 2 calls.*\nnew: 2 calls.*");
}

TEST(a_linked_allocator_is_not_displaced) {
    if (!has_library("libjemalloc.so.2")) skip();
    BUILD(COMPILE SOURCE "own_malloc.c");
    BUILD(
        "echo 'extern unsigned long own_calls; extern \"C\" void *mallocx(long, int); "
        "int main() { delete new int; "
        "auto before = own_calls; delete new int; mallocx(1, 0); return own_calls != before; }' | "
        "c++ -xc++ - -xnone own_malloc.o" KEEP_ALL "-l:libjemalloc.so.2 -o program");
    assert_unchanged_by_tenure("./program", "");
}

TEST(static_jemalloc_runs_unchanged) {
    if (!has_library("libjemalloc_pic.a")) skip();
    compile("");
    BUILD("c++ host.o family.o -l:libjemalloc_pic.a -o program");
    assert_unchanged_by_tenure("./program", ".*\nreallocarray[^\n]*counted 0, usable 1\n.*");
}

TEST(manual_mode_makes_no_call_of_its_own) {
    BUILD(COMPILE
          " -DWHOLE" SOURCE "own_malloc.c && echo 'extern unsigned long own_calls; "
          "int main(void) { return own_calls; }' | cc -xc - -xnone own_malloc.o -o program");
    assert_silent_success(process_run(PRELOADED " ./program"));
}

TEST(a_wrapper_is_on_our_heap_and_sees_its_calls) {
    compile("-DWRAPPER -DWHOLE");
    BUILD(COMPILE CXX_FLAGS SOURCE "rules.cc" SOURCE "leaky.cc && for name in family rules leaky; "
                                   "do c++ host.o $name.o own_malloc.o -o $name || exit; done");
    assert_output_in_every_mode("./rules", "done\n");
    assert_output(process_run(PRELOADED "mode=collect ./leaky"), "bounded\n");
    assert_output(process_run(PRELOADED "mode=manual ./family | grep -o '.* calls'"),
                  process_run("./family | grep -o '.* calls'")->output);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(the_functions_that_it_lacks_are_the_c_librarys),
        SANDBOXED(its_own_are_reached_from_a_cxx_plugin),
        SANDBOXED(a_linked_allocator_is_not_displaced),
        SANDBOXED(static_jemalloc_runs_unchanged),
        SANDBOXED(manual_mode_makes_no_call_of_its_own),
        SANDBOXED(a_wrapper_is_on_our_heap_and_sees_its_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

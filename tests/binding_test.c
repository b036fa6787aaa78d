/* Look-ups that pass over a preloaded library still lead to its heap. binding/host.c has them. */
#include "support/process.h"

#define SOURCE "\"$TEST_SOURCE\"/tests/binding/"
#define FLAGS " -fno-builtin -fPIC -D_GNU_SOURCE -I\"$TEST_SOURCE/src\" -Wl,--no-as-needed "
#define JEMALLOC "-l:libjemalloc.so.2"

/* Unoptimised, so that opener.c is the caller that the loader sees. */
static void build(const char *plugin, const char *for_host) {
    assert_success(
        process_run("mkdir -p lib && cc -shared" FLAGS SOURCE "%s -o lib/plugin.so && "
                    "cc -shared" FLAGS SOURCE "opener.c -Wl,--enable-new-dtags,-rpath,'$ORIGIN' "
                    "-o lib/opener.so && "
                    "cc -pie -rdynamic" FLAGS SOURCE "host.c \"$PWD/lib/opener.so\" %s -o host",
                    plugin, for_host));
}

static void assert_runs_in_every_mode(const char *command) {
    assert_silent_success(process_run(
        "for options in mode=manual mode=collect:verify=1:collect_every=1M mode=audit:summary=0; "
        "do TENURE_OPTIONS=$options LD_PRELOAD=\"$TEST_LIBRARY\" %s || "
        "echo \"status $? with $options\"; done",
        command));
}

static void a_deeply_bound_plugin_shares_the_heap(void **state) {
    (void)state;
    build("plugin.c", "");
    assert_runs_in_every_mode("./host deep");
    assert_runs_in_every_mode("./host runpath");
    assert_runs_in_every_mode("./host base_namespace");
    assert_runs_in_every_mode("./host real_dlopen");
    assert_runs_in_every_mode("./host threads");
    assert_runs_in_every_mode("OPEN_EARLY=1 ./host early");
}

static void so_does_one_in_cxx(void **state) {
    (void)state;
    build("plugin.cc -lstdc++", "");
    assert_runs_in_every_mode("./host deep");
}

static void so_do_those_linked_with_their_hosts_jemalloc(void **state) {
    (void)state;
    if (process_run("test -e \"$(cc -print-file-name=libjemalloc.so.2)\"")->status != 0) skip();
    build("plugin.cc " JEMALLOC " -lstdc++", JEMALLOC);
    assert_runs_in_every_mode("./host deep");
    build("plugin.c " JEMALLOC, JEMALLOC);
    assert_runs_in_every_mode("./host deep");
    assert_runs_in_every_mode("OPEN_EARLY=1 ./host early");
}

static void every_name_for_the_allocator_leads_to_the_heap(void **state) {
    (void)state;
    build("plugin.c", "");
    assert_runs_in_every_mode("./host handle");
    assert_runs_in_every_mode("./host version");
    assert_runs_in_every_mode("./host next");
    assert_runs_in_every_mode("./host aliases");
}

static void foreign_blocks_still_reach_glibc(void **state) {
    (void)state;
    build("plugin.c", "");
    assert_runs_in_every_mode("./host foreign");
    assert_success(process_run("cc -shared" FLAGS SOURCE "forwarder.c -o forwarder.so"));
    assert_silent_success(
        process_run("LD_PRELOAD=\"$TEST_LIBRARY $PWD/forwarder.so\" ./host foreign"));
}

static void glibc_is_left_alone_unless_it_must_and_can_be_changed(void **state) {
    (void)state;
    build("plugin.c", "");
    assert_runs_in_every_mode("./host unneeded");
    assert_runs_in_every_mode("./host refused");
    assert_runs_in_every_mode("./host new_namespace");
}

/* With the older kind of hash table, which nothing else here has. */
static void glibc_is_left_alone_in_a_program_with_its_own_malloc(void **state) {
    (void)state;
    build("plugin.c", SOURCE "own_malloc.c -Wl,--hash-style=sysv");
    assert_silent_success(process_run("LD_PRELOAD=\"$TEST_LIBRARY\" ./host own"));
}

static void a_malloc_that_passes_calls_on_shares_the_heap(void **state) {
    (void)state;
    build("plugin.c", SOURCE "forwarder.c");
    assert_runs_in_every_mode("./host deep");
}

static void php_loads_its_extensions(void **state) {
    (void)state;
    assert_runs_in_every_mode("php -r 'exit(iconv_strlen(\"ab\") - 2);'");
}

static void python_frees_through_ctypes(void **state) {
    (void)state;
    assert_runs_in_every_mode("/usr/bin/python3 -c 'from ctypes import *; c = CDLL(\"libc.so.6\"); "
                              "c.strdup.restype = c_void_p; c.free(c_void_p(c.strdup(b\"a\")))'");
}

int main(int argc, char **argv) {
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        SANDBOXED(a_deeply_bound_plugin_shares_the_heap),
        SANDBOXED(so_does_one_in_cxx),
        SANDBOXED(so_do_those_linked_with_their_hosts_jemalloc),
        SANDBOXED(every_name_for_the_allocator_leads_to_the_heap),
        SANDBOXED(foreign_blocks_still_reach_glibc),
        SANDBOXED(glibc_is_left_alone_unless_it_must_and_can_be_changed),
        SANDBOXED(glibc_is_left_alone_in_a_program_with_its_own_malloc),
        SANDBOXED(a_malloc_that_passes_calls_on_shares_the_heap),
        SANDBOXED(php_loads_its_extensions),
        SANDBOXED(python_frees_through_ctypes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

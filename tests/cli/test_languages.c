/* Reports on C++, Rust, Go, and programs with pools of their own. */
#include <stdlib.h>

#include "cli/symbols/names.h"
#include "shell.h"

static int set_up(void **state) {
    setenv("PATH", "/usr/bin:/bin", 1);
    unsetenv("G_SLICE");
    unsetenv("PYTHONMALLOC");
    unsetenv("USE_ZEND_ALLOC");
    return shell_enter(state);
}

static void assert_name(char *(*change)(const char *), const char *name, const char *expected) {
    char *changed = change(name);
    assert_string_equal(changed, expected);
    free(changed);
}

TEST(keeps_dots_that_are_part_of_a_name) {
    assert_name(symbol_demangled, "parse.isra.0", "parse");
    assert_name(symbol_demangled, "parse.part.0.cold", "parse");
    assert_name(symbol_demangled, "counter.12", "counter");
    static const char *const whole[] = {"main.main", "main.partition.func1.2", "main.init.0",
                                        "net/http.(*Server).Serve", "runtime.asmcgocall.abi0"};
    for (size_t i = 0; i < sizeof whole / sizeof *whole; i++)
        assert_name(symbol_demangled, whole[i], whole[i]);
}

TEST(shortens_only_long_lists) {
    assert_name(name_shortened, "Cart<int>::fill(int)", "Cart<int>::fill(int)");
    assert_name(name_shortened, "Map<Key, Vector<Value, Allocator<Value> > >::operator<<(Tag<1>)",
                "Map<...>::operator<<(Tag<1>)");
    assert_name(name_shortened, "operator<(a_rather_long_name_of_a_type, Box<int>)",
                "operator<(a_rather_long_name_of_a_type, Box<int>)");
    assert_name(name_shortened,
                "<shop::Shelf<fn(u64) -> alloc::string::String> as shop::Refill>::go",
                "<shop::Shelf<...> as shop::Refill>::go");
    assert_name(name_shortened, "unbalanced<<<", "unbalanced<<<");
}

TEST(reads_both_of_rusts_schemes) {
    require("rustc --version");
    expect(0, "lost from <stock::stock::Shelf<T> as stock::stock::Refill>::refill (stock.rs:13)",
           "RUSTC_BOOTSTRAP=1 rustc -Zunstable-options -Csymbol-mangling-version=legacy "
           "-g $SUBJECTS/stock.rs && tenure audit ./stock");
    expect(0, "lost from <stock::stock::Shelf<u64> as stock::stock::Refill>::refill (stock+0x",
           "rustc -Csymbol-mangling-version=v0 $SUBJECTS/stock.rs && tenure audit -v ./stock "
           "2>text && "
           "! grep ' by _R' text && cat text");
}

TEST(names_a_site_after_the_program_however_deep_the_library) {
    prepare(
        "$CXX -g $SUBJECTS/nested.cc -o nested && tenure audit --snapshot=saved ./nested 2>text");
    expect(0, "777 bytes in 1 block indirectly lost from copy_for_reader(std::map<...> const&)",
           "cat text");
    expect(0, "777 bytes in 1 block indirectly lost from copy_for_writer(", "cat text");
}

TEST(is_brief_unless_asked) {
    expect(0, "calls in the standard library\n    by std::map<...>::map(", "cat text");
    prepare("! grep -E ' by .{120}|Size classes|by generation' text");
    expect(0, "std::allocator<char>*Size classes",
           "tenure report -v saved >whole && ! grep -E 'calls in the|<[.]{3}>' whole && cat whole");
    prepare("tenure report --json=- saved | jq -r '.sites[].name' | grep 'std::allocator<char>'");
}

TEST(turns_off_the_pool_of_glib) {
    require("pkg-config glib-2.0");
    prepare("echo '#include <glib.h>\nint main(void) { for (int i = 0; i < 3; i++) "
            "g_hash_table_new(0, 0); }' >table.c && $CC table.c $(pkg-config --cflags --libs "
            "glib-2.0)");
    expect(1, "by g_hash_table_new", "tenure audit --error-exitcode=1 ./a.out");
    expect(0, "always-malloc\nmine\nunset",
           "tenure run --mode=audit --summary=0 printenv G_SLICE && G_SLICE=mine tenure audit -q "
           "printenv G_SLICE && { tenure run printenv G_SLICE || echo unset; }");
}

TEST(names_the_variable_for_other_pools) {
    require("python3 -c '' && php -r ''");
    expect(0, "PYTHONMALLOC=malloc", "tenure audit --leak-check=summary python3 -c ''");
    expect(0, "USE_ZEND_ALLOC=0", "tenure audit --leak-check=summary php -n -r ''");
    prepare("! USE_ZEND_ALLOC=0 tenure audit --leak-check=summary php -n -r '' 2>&1 | grep pools");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_dots_that_are_part_of_a_name),
        cmocka_unit_test(shortens_only_long_lists),
        cmocka_unit_test(reads_both_of_rusts_schemes),
        cmocka_unit_test(names_a_site_after_the_program_however_deep_the_library),
        cmocka_unit_test(is_brief_unless_asked),
        cmocka_unit_test(turns_off_the_pool_of_glib),
        cmocka_unit_test(names_the_variable_for_other_pools),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}

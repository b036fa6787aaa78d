#include "shell.h"

TEST(becomes_the_command_with_the_library_loaded) {
    expect(0, "libtenure.so", "tenure run -- cat /proc/self/maps");
    expect(7, "[[]--collect] [[]a b]",
           "tenure run sh -c 'echo \"[$0] [$1]\"; exit 7' --collect 'a b'");
    prepare("sh -c 'exec tenure run -- sh -c \"test \\$\\$ = $$\"'");
}

TEST(keeps_the_existing_environment) {
    expect(0, "libtenure.so*:libm.so.6\n", "LD_PRELOAD=libm.so.6 tenure run printenv LD_PRELOAD");
    expect(0, "markers=2:mode=collect:collect_every=8M:verify=1:huge_pages=0\n",
           "TENURE_OPTIONS=markers=2 tenure run --collect --collect-every 8M --verify "
           "--huge-pages=0 printenv TENURE_OPTIONS");
}

TEST(quotes_paths_and_makes_them_absolute) {
    expect(0, "log=\"/*/a:b,c\"\n", "tenure run --log a:b,c printenv TENURE_OPTIONS");
    expect(0, "log='/*/a:\"b'\n", "tenure run --log 'a:\"b' printenv TENURE_OPTIONS");
    expect(125, "both kinds of quote", "tenure run --log \"a:\\\"'\" true");
}

TEST(names_bad_arguments) {
    expect(125, "no subcommand", "tenure");
    expect(125, "unknown subcommand 'walk'", "tenure walk");
    expect(125, "no command", "tenure run --collect --");
    expect(125, "'2M' for --loh-threshold: expected a size from 4K to 1M",
           "tenure run --loh-threshold=2M true");
    expect(125, "'' for --log", "tenure run --log= true");
}

TEST(fails_as_a_shell_does) {
    prepare("touch plain; echo '#!/absent' >orphan; echo 'echo bare' >bare; chmod +x orphan bare");
    expect(127, "absent: command not found", "tenure run absent");
    expect(126, "Permission denied", "tenure run ./plain");
    expect(126, "Permission denied", "PATH=$BUILD: tenure run plain");
    expect(126, "Is a directory", "tenure run /");
    expect(127, "interpreter of ./orphan", "tenure run ./orphan");
    expect(0, "bare", "tenure run ./bare");
}

TEST(refuses_static_programs) {
    require("$CC -static empty.c -o static && $CC -fPIE -static-pie empty.c -o static-pie");
    prepare("echo \"#! $PWD/static -x\" >direct; echo '#!/usr/bin/env static' >searched; chmod +x "
            "direct searched");
    expect(125, "it is statically linked", "tenure run ./static");
    expect(125, "it is statically linked", "tenure run ./static-pie");
    expect(125, "its interpreter /*/static is statically linked", "tenure run ./direct");
    expect(125, "its interpreter ./static is statically linked",
           "PATH=$PATH:. tenure run searched");
}

TEST(accepts_the_loader_as_a_program) {
    expect(0, "libtenure.so", "tenure run /lib64/ld-linux-x86-64.so.2 /bin/cat /proc/self/maps");
}

TEST(refuses_foreign_programs) {
    prepare("$CC empty.c -o narrow && printf '\\001' | dd of=narrow bs=1 seek=4 conv=notrunc");
    expect(125, "32-bit", "tenure run ./narrow");
    prepare("$CC empty.c -Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1 -o musl");
    expect(125, "other than glibc", "tenure run ./musl");
}

TEST(accepts_setuid_that_changes_nothing) {
    expect(0, "libtenure.so",
           "cp /bin/cat own && chmod u+s own && tenure run ./own /proc/self/maps");
}

TEST(refuses_programs_that_change_identity) {
    require("$CC empty.c -o other && chown 12345:12345 other && grep 'NoNewPrivs:.0' "
            "/proc/self/status && ! findmnt -T . | grep nosuid");
    expect(125, "is setuid", "chmod 4755 other && tenure run ./other");
    expect(125, "is setgid", "chmod 2755 other && tenure run ./other");
}

TEST(finds_the_library_in_a_moved_prefix) {
    prepare(
        "mkdir -p first/bin && cp \"$BUILD/tenure\" first/bin && lib=first/bin/" LIBDIR_FROM_BINDIR
        " && mkdir -p $lib && cp \"$BUILD/.libs/libtenure.so\" $lib && mv first second && ln -s "
        "second/bin/tenure link");
    expect(0, "/second/*libtenure.so", "./link run cat /proc/self/maps");
    expect(125, "a space or a colon", "mv second 'the third' && 'the third/bin/tenure' run true");
}

TEST(manual_lists_every_flag) {
    prepare("flags=$(for subcommand in run audit inspect stats control report diff compare; do "
            "tenure $subcommand --help; done | grep -o -e '--[a-z][a-z-]*') && "
            "for flag in $flags; do "
            "test $flag = --usage || grep -qFe \"\\\\-${flag#--}\" '" MANUAL
            "' || { echo $flag; exit 1; }; done");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(becomes_the_command_with_the_library_loaded),
        cmocka_unit_test(keeps_the_existing_environment),
        cmocka_unit_test(quotes_paths_and_makes_them_absolute),
        cmocka_unit_test(names_bad_arguments),
        cmocka_unit_test(fails_as_a_shell_does),
        cmocka_unit_test(refuses_static_programs),
        cmocka_unit_test(accepts_the_loader_as_a_program),
        cmocka_unit_test(refuses_foreign_programs),
        cmocka_unit_test(accepts_setuid_that_changes_nothing),
        cmocka_unit_test(refuses_programs_that_change_identity),
        cmocka_unit_test(finds_the_library_in_a_moved_prefix),
        cmocka_unit_test(manual_lists_every_flag),
    };
    return cmocka_run_group_tests(tests, shell_enter, shell_leave);
}

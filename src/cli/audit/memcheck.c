/* tenure-memcheck: tenure audit behind valgrind's command line, for the test runners that call
 * that. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/report/formats.h"
#include "cli/subcommands.h"
#include "cli/support.h"

static const char usage[] = "Usage: tenure-memcheck [VALGRIND-OPTION...] COMMAND [ARGUMENT...]\n"
                            "A stand-in for valgrind in test runners. It " MEMCHECK_SCOPE ".\n"
                            "See tenure(1) for the options.\n";

/* These mean the same to tenure audit. */
static const char shared[] =
    " --error-exitcode --errors-for-leak-kinds --gen-suppressions --log-file "
    "--num-callers --quiet -q --show-leak-kinds --suppressions --trace-children "
    "--baseline --gen-suppressions-file --json --html --debug-dir --free-stacks ";

/* These tune checks that are not made, or output that is not written. */
static const char ignored[] =
    " --child-silent-after-fork --demangle --dsymutil --error-limit --exit-on-first-error "
    "--expensive-definedness-checks --fair-sched --free-fill --freelist-big-blocks --freelist-vol "
    "--fullpath-after --keep-debuginfo --keep-stacktraces --leak-check-heuristics "
    "--leak-resolution "
    "--main-stacksize --malloc-fill --max-stackframe --max-threads --partial-loads-ok "
    "--read-inline-info --read-var-info --redzone-size --run-cxx-freeres --run-libc-freeres "
    "--show-below-main --show-error-list --show-mismatched-frees --sim-hints --smc-check "
    "--soname-synonyms --time-stamp --track-fds --track-origins --undef-value-errors --verbose "
    "--vgdb --workaround-gcc296-bugs --default-suppressions -s -v ";

static const char *const translations[][2] = {
    {"--tool=memcheck", NULL},
    {"--xml=no", NULL},
    {"--leak-check=full", NULL},
    {"--leak-check=yes", NULL},
    {"--leak-check=summary", "--leak-check=summary"},
    {"--leak-check=no", "--leak-check=no"},
    {"--show-reachable=yes", "--show-leak-kinds=all"},
    {"--show-reachable=no", NULL},
    {"--show-possibly-lost=yes", NULL},
    {"--show-possibly-lost=no", "--show-leak-kinds=definite"},
    {"--log-fd=1", "--log-file=-"},
    {"--log-fd=2", NULL},
};

static bool is_among(const char *names, const char *flag) {
    char *name = formatted(" %.*s ", (int)strcspn(flag, "="), flag);
    bool is_found = strstr(names, name) != NULL;
    free(name);
    return is_found;
}

/* Returns NULL for a flag that changes nothing. */
static const char *translate(const char *flag) {
    if (is_among(shared, flag)) return flag;
    for (size_t i = 0; i < sizeof translations / sizeof *translations; i++)
        if (strcmp(flag, translations[i][0]) == 0) return translations[i][1];
    if (is_among(" --help -h --version ", flag)) {
        fputs(is_among(" --version ", flag) ? "tenure-memcheck " PACKAGE_VERSION "\n" : usage,
              stdout);
        output_close(stdout, "standard output");
        exit(EXIT_SUCCESS);
    }
    if (!is_among(ignored, flag))
        errx(EXIT_TROUBLE, "cannot do %s: this stand-in for valgrind " MEMCHECK_SCOPE, flag);
    return NULL;
}

int memcheck_main(int argc, char **argv) {
    static const char *const defaults[] = {
        "tenure-memcheck", "--memcheck-format", "--trace-children=no",
        "--show-leak-kinds=definite,possible", "--errors-for-leak-kinds=definite,possible"};
    static const char **words;
    size_t count = 0;
    for (size_t i = 0; i < sizeof defaults / sizeof *defaults; i++)
        APPEND(words, count, defaults[i]);
    bool is_judged = false, wants_leaks = true;
    int next = 1;
    for (; next < argc && *argv[next] == '-' && strcmp(argv[next], "--") != 0; next++) {
        const char *flag = translate(argv[next]);
        if (flag) APPEND(words, count, flag);
        is_judged |= is_among(" --log-file --error-exitcode ", argv[next]);
        if (text_starts_with(argv[next], "--leak-check=")) wants_leaks = !flag;
    }
    /* A runner that asks for no log has only the status to go by. */
    if (!is_judged) APPEND(words, count, "--error-exitcode=1");
    APPEND(words, count, wants_leaks ? "--leak-check=full" : "--errors-for-leak-kinds=none");
    for (; next <= argc; next++) APPEND(words, count, argv[next]);
    return audit_main((int)count - 1, (char **)words);
}

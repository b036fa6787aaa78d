/* The tenure program: picks a subcommand and hands it the rest of the arguments. */
#include <argp.h>
#include <string.h>

#include "cli/subcommands.h"
#include "cli/support.h"

static const struct subcommand {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *summary;
} subcommands[] = {
    {"run", run_main, "run a command with Tenure as its malloc"},
    {"audit", audit_main, "run a command, and report its leaks and fragmentation"},
    {"inspect", inspect_main, "report on a running process"},
    {"stats", stats_main, "print the figures of a running process"},
    {"control", control_main, "have a running process collect, trim or compact"},
    {"report", report_main, "report on a snapshot"},
    {"diff", diff_main, "rank what grew between two snapshots"},
    {"compare", compare_main, "measure a command under glibc, jemalloc and Tenure"},
};

enum { SUBCOMMAND_COUNT = sizeof subcommands / sizeof *subcommands };

const char *argp_program_version = "tenure " PACKAGE_VERSION;

struct choice {
    const struct subcommand *subcommand;
    int position; /* in argv */
};

static error_t parse_argument(int key, char *argument, struct argp_state *state) {
    struct choice *choice = state->input;
    if (key == ARGP_KEY_NO_ARGS) argp_error(state, "no subcommand given");
    if (key != ARGP_KEY_ARG) return ARGP_ERR_UNKNOWN;
    for (size_t i = 0; i < SUBCOMMAND_COUNT; i++)
        if (strcmp(argument, subcommands[i].name) == 0) choice->subcommand = &subcommands[i];
    if (!choice->subcommand) argp_error(state, "unknown subcommand '%s'", argument);
    choice->position = state->next - 1;
    state->next = state->argc;
    return 0;
}

int main(int argc, char **argv) {
    struct argp_option help[1 + SUBCOMMAND_COUNT + 1] = {{.doc = "Subcommands:"}};
    for (size_t i = 0; i < SUBCOMMAND_COUNT; i++)
        help[1 + i] = (struct argp_option){.name = subcommands[i].name,
                                           .flags = OPTION_DOC | OPTION_NO_USAGE,
                                           .doc = subcommands[i].summary,
                                           .group = 1};
    const struct argp parser = {
        .options = help,
        .parser = parse_argument,
        .args_doc = "SUBCOMMAND [ARGUMENT...]",
        .doc = "Run unmodified programs on Tenure, a malloc with a generational collector."
               "\v'tenure SUBCOMMAND --help' lists the options of a subcommand.",
    };
    struct choice choice = {0};
    argp_err_exit_status = EXIT_TROUBLE;
    const char *name = argc ? basename(argv[0]) : "";
    if (strcmp(name, "tenure-memcheck") == 0 || strcmp(name, "valgrind") == 0)
        return memcheck_main(argc, argv);
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &choice)) return EXIT_TROUBLE;
    argv[choice.position] = formatted("tenure %s", choice.subcommand->name);
    return choice.subcommand->main(argc - choice.position, argv + choice.position);
}

/* tenure run: becomes the command, with the library preloaded. */
#include "cli/command.h"
#include "cli/environment.h"
#include "cli/library.h"
#include "cli/option_flags.h"
#include "cli/subcommands.h"
#include "cli/support.h"

enum { KEY_COLLECT = 'c' };

struct request {
    struct command command;
    char *options;
};

static error_t parse_argument(int key, char *argument, struct argp_state *state) {
    (void)argument;
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->options;
        return 0;
    case KEY_COLLECT:
        option_flags_append(&request->options, "mode=collect");
        return 0;
    default:
        return command_parse(&request->command, key, state);
    }
}

int run_main(int argc, char **argv) {
    static const struct argp_option flags[] = {
        {"collect", KEY_COLLECT, .doc = "reclaim unreachable blocks; short for --mode=collect"},
        {0},
    };
    const struct argp parser = {
        .options = flags,
        .parser = parse_argument,
        .args_doc = "[--] COMMAND [ARGUMENT...]",
        .doc = "Run a command with Tenure as its malloc.",
        .children = option_flags_children(""),
    };
    struct request request = {0};
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &request)) return EXIT_TROUBLE;

    struct environment environment = environment_inherit();
    environment_preload(&environment, library_find_tenure());
    environment_add_options(&environment, request.options);
    command_exec(&request.command, environment_vector(&environment));
}

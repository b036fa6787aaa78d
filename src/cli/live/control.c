/* tenure control: has a running process do one thing. */
#include <stdlib.h>
#include <string.h>

#include "cli/live/ask.h"
#include "cli/subcommands.h"
#include "cli/support.h"

#define ACTIONS "collect, trim, compact or stop-reclaiming"

static const char *const actions[] = {[REQUEST_COLLECT] = "collect",
                                      [REQUEST_TRIM] = "trim",
                                      [REQUEST_COMPACT] = "compact",
                                      [REQUEST_STOP_RECLAIMING] = "stop-reclaiming"};

struct request {
    struct target target;
    enum request_kind kind;
};

static error_t parse_argument(int key, char *argument, struct argp_state *state) {
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->target;
        return 0;
    case ARGP_KEY_ARG:
        if (!request->target.pid || request->kind) return ARGP_ERR_UNKNOWN;
        for (size_t kind = 0; kind < sizeof actions / sizeof *actions; kind++)
            if (actions[kind] && !strcmp(argument, actions[kind])) request->kind = kind;
        if (!request->kind) argp_error(state, "unknown action '%s': expected " ACTIONS, argument);
        return 0;
    case ARGP_KEY_END:
        if (request->target.pid && !request->kind)
            argp_error(state, "no action given: expected " ACTIONS);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int control_main(int argc, char **argv) {
    const struct argp parser = {
        .parser = parse_argument,
        .args_doc = "PID ACTION",
        .doc = "Have a running process do something, and wait until it has."
               "\vACTION is " ACTIONS ".",
        .children = (const struct argp_child[]){{.argp = &target_parser}, {0}},
    };
    struct request request = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &request)) return EXIT_TROUBLE;
    free(ask(&request.target, request.kind).data);
    return EXIT_SUCCESS;
}

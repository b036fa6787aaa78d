/* tenure inspect: asks a running process for a snapshot. */
#include "cli/live/ask.h"
#include "cli/report/outputs.h"
#include "cli/subcommands.h"
#include "cli/support.h"

struct request {
    struct settings settings;
    struct target target;
};

// NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the signature.
static error_t parse_argument(int key, char *argument, struct argp_state *state) {
    (void)argument;
    struct request *request = state->input;
    if (key != ARGP_KEY_INIT) return ARGP_ERR_UNKNOWN;
    state->child_inputs[0] = &request->target;
    state->child_inputs[1] = state->child_inputs[2] = &request->settings;
    return 0;
}

int inspect_main(int argc, char **argv) {
    const struct argp parser = {
        .parser = parse_argument,
        .args_doc = "PID",
        .doc = "Report the leaks and fragmentation of a process, which goes on running.",
        .children = (const struct argp_child[]){{.argp = &target_parser},
                                                {.argp = &settings_report_parser},
                                                {.argp = &settings_snapshot_parser},
                                                {0}},
    };
    static struct request request;
    if (argp_parse(&parser, argc, argv, 0, NULL, &request)) return EXIT_TROUBLE;
    outputs_check(&request.settings);
    static struct bytes snapshot;
    snapshot = ask(&request.target, REQUEST_SNAPSHOT);
    return outputs_report_one(&request.settings, snapshot, "the process's answer");
}

/* tenure inspect: asks a running process for a snapshot. */
#include "cli/findings/tally.h"
#include "cli/live/ask.h"
#include "cli/report/outputs.h"
#include "cli/subcommands.h"
#include "cli/support.h"

enum { KEY_QUICK = 0x100 };

struct request {
    struct settings settings;
    struct target target;
    bool is_quick;
};

// NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the signature.
static error_t parse_argument(int key, char *argument, struct argp_state *state) {
    (void)argument;
    struct request *request = state->input;
    if (key == KEY_QUICK) {
        request->is_quick = true;
        return 0;
    }
    if (key != ARGP_KEY_INIT) return ARGP_ERR_UNKNOWN;
    state->child_inputs[0] = &request->target;
    state->child_inputs[1] = state->child_inputs[2] = &request->settings;
    return 0;
}

int inspect_main(int argc, char **argv) {
    static const struct argp_option flags[] = {
        {"quick", KEY_QUICK,
         .doc = "read only the sites' running counts, and stop no other thread"},
        {0},
    };
    const struct argp parser = {
        .options = flags,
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
    snapshot = ask(&request.target, request.is_quick ? REQUEST_TALLY : REQUEST_SNAPSHOT);
    tally_replace(&snapshot, (struct ending){CAUSE_INSPECT, 0, tally_uptime()});
    return outputs_report_one(&request.settings, snapshot, "the process's answer");
}

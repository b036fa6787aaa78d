/* tenure report: reports on a snapshot in a file. */
#include <stdlib.h>
#include <unistd.h>

#include "base/tally.h"
#include "cli/findings/overlay.h"
#include "cli/findings/tally.h"
#include "cli/report/outputs.h"
#include "cli/subcommands.h"
#include "cli/support.h"

struct request {
    struct settings settings;
    const char *path;
};

static error_t parse_argument(int key, char *argument, struct argp_state *state) {
    struct request *request = state->input;
    if (key == ARGP_KEY_INIT) state->child_inputs[0] = &request->settings;
    if (key == ARGP_KEY_NO_ARGS) argp_error(state, "no snapshot given");
    if (key != ARGP_KEY_ARG || request->path) return ARGP_ERR_UNKNOWN;
    request->path = argument;
    return 0;
}

int report_main(int argc, char **argv) {
    const struct argp parser = {
        .parser = parse_argument,
        .args_doc = "SNAPSHOT",
        .doc = "Report the leaks and fragmentation in a snapshot.",
        .children = (const struct argp_child[]){{.argp = &settings_report_parser}, {0}},
    };
    static struct request request;
    if (argp_parse(&parser, argc, argv, 0, NULL, &request)) return EXIT_TROUBLE;
    outputs_check(&request.settings);
    static struct bytes snapshot;
    static char *tally;
    tally = formatted("%s" TALLY_SUFFIX, request.path);
    if (access(request.path, F_OK) && !access(tally, F_OK)) request.path = tally;
    snapshot = findings_read_bytes(request.path);
    if (!access(tally, R_OK) && overlay_is_early(snapshot)) {
        struct bytes early = snapshot;
        snapshot = findings_read_bytes(request.path = tally);
        tally_replace(&snapshot, (struct ending){.cause = CAUSE_UNSEEN});
        overlay_add(&snapshot, early);
        free(early.data);
    }
    return outputs_report_one(&request.settings, snapshot, request.path);
}

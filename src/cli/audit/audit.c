/* tenure audit: runs the command in audit mode, and reports on the snapshots that it leaves. */
#include <err.h>
#include <search.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/porter.h"
#include "cli/audit/inbox.h"
#include "cli/audit/porter.h"
#include "cli/audit/supervisor.h"
#include "cli/command.h"
#include "cli/environment.h"
#include "cli/findings/tally.h"
#include "cli/library.h"
#include "cli/option_flags.h"
#include "cli/report/outputs.h"
#include "cli/subcommands.h"
#include "cli/support.h"
#include "cli/symbols/module.h"

enum { KEY_TRACE_CHILDREN = 0x100 };

struct request {
    struct command command;
    struct settings settings;
    char *options;
    bool traces_children;
};

static error_t parse_argument(int key, char *argument, struct argp_state *state) {
    static const struct flag_choice answers[] = {{"yes", true}, {"no", false}, {0}};
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->child_inputs[1] = &request->settings;
        state->child_inputs[2] = &request->options;
        return 0;
    case KEY_TRACE_CHILDREN:
        request->traces_children =
            flag_choose(state, "trace-children", argument ? argument : "yes", answers);
        return 0;
    default:
        return command_parse(&request->command, key, state);
    }
}

/* In the child, which alone knows its ID before it runs. */
static _Noreturn void become_command(struct request *request, const char *library,
                                     const char *porter) {
    option_flags_append(&request->options, formatted("mode=audit:summary=0:only_pid=%d",
                                                     request->traces_children ? 0 : getpid()));
    struct environment environment = environment_inherit();
    environment_preload(&environment, library);
    environment_add_options(&environment, request->options);
    environment_set(&environment, PORTER_VARIABLE, porter);
    /* For the checks that the program asks for, which must come to the same verdict as ours. */
    char *self = realpath("/proc/self/exe", NULL), *flags = request->settings.verdict_flags;
    if (self)
        environment_set(&environment, "TENURE_REPORT_COMMAND",
                        formatted("%s report%s", shell_quoted(self), flags ? flags : ""));
    command_exec(&request->command, environment_vector(&environment));
}

static bool report_on(struct outputs *outputs, const char *inbox, pid_t pid, enum process_role role,
                      struct ending ending) {
    struct bytes snapshot;
    char *name = formatted("the snapshot of process %d", pid);
    bool is_taken = inbox_take(inbox, pid, ending, &snapshot);
    bool reported = is_taken && outputs_write(outputs, snapshot, name, role);
    free(name);
    free(snapshot.data);
    return reported;
}

/* A command that could not be started has said so itself. */
static void explain_absence(const char *name, int status) {
    if (WIFSIGNALED(status))
        warnx("no report on %s: signal %d (%s) ended it before it could write a snapshot", name,
              WTERMSIG(status), strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) < EXIT_TROUBLE || WEXITSTATUS(status) > EXIT_NOT_FOUND)
        warnx("no report on %s: it wrote no snapshot; it may have executed another program without "
              "LD_PRELOAD and TENURE_OPTIONS",
              name);
}

/* Returns whether the command itself got a report, which comes last so that it ends the output. */
static bool report_all(struct outputs *outputs, const char *inbox, pid_t command,
                       struct ending ending) {
    size_t count;
    pid_t *pids = inbox_list(inbox, &count);
    bool has_command = false;
    for (size_t i = 0; i < count; i++) {
        if (pids[i] == command)
            has_command = true;
        else
            report_on(outputs, inbox, pids[i], A_CHILD, (struct ending){.cause = CAUSE_UNSEEN});
    }
    free(pids);
    return has_command && report_on(outputs, inbox, command, THE_PROCESS, ending);
}

static void remove_on_failure(int status, void *inbox) {
    if (status == EXIT_TROUBLE) inbox_remove(inbox);
}

int audit_main(int argc, char **argv) {
    static const struct argp_option flags[] = {
        {"trace-children", KEY_TRACE_CHILDREN, "yes|no", OPTION_ARG_OPTIONAL,
         .doc = "report on the command's descendants too (default yes)"},
        {0},
    };
    const struct argp_child children[] = {
        {.argp = &settings_report_parser},
        {.argp = &settings_snapshot_parser},
        option_flags_children("mode snapshot summary only_pid markers write_tracking log")[0],
        {0},
    };
    const struct argp parser = {
        .options = flags,
        .parser = parse_argument,
        .args_doc = "[--] COMMAND [ARGUMENT...]",
        .doc = "Run a command, and report its leaks and fragmentation on standard error.",
        .children = children,
    };
    static struct request request = {.traces_children = true};
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &request)) return EXIT_TROUBLE;
    const struct settings *settings = &request.settings;
    outputs_check(settings);

    char *library = library_find_tenure();
    char *inbox = inbox_create();
    on_exit(remove_on_failure, inbox);
    option_flags_append_path(&request.options, "snapshot", inbox_pattern(inbox));
    char *porter = porter_open();
    pid_t command = supervisor_fork();
    if (command == 0) become_command(&request, library, porter);
    free(library);
    free(porter);
    porter_start(inbox);
    module_read_ahead();
    int status = supervisor_wait(command);
    porter_wait();

    /* Asked first: one that ends later than this is still found, in the directory that stays. */
    bool has_survivors = supervisor_has_descendants() && request.traces_children;
    struct outputs outputs = {settings, .console = stderr};
    struct ending ending = {CAUSE_IMMEDIATE_EXIT, WEXITSTATUS(status), tally_uptime()};
    if (WIFSIGNALED(status))
        ending = (struct ending){CAUSE_SIGNAL, WTERMSIG(status), ending.uptime};
    bool reported = report_all(&outputs, inbox, command, ending);
    tdestroy(outputs.generated, free);
    if (!reported) explain_absence(request.command.arguments[0], status);
    if (has_survivors)
        warnx("some descendants are still running; when they end, 'tenure report' can read their "
              "snapshots in %s",
              inbox);
    else
        inbox_remove(inbox);

    if (WIFSIGNALED(status)) supervisor_die_by(WTERMSIG(status));
    if (outputs.lost_stdout) return EXIT_TROUBLE;
    if (settings->error_status && outputs.found_fault) return settings->error_status;
    /* A check that could not be made must not pass for a clean one. */
    if (settings_is_gate(settings) && !WEXITSTATUS(status) &&
        (!reported || outputs.lacked_figures || outputs.lacked_kinds)) {
        warnx("the check fails, since %s could not be examined at its end",
              request.traces_children ? "the heap of some process" : "the heap");
        return EXIT_TROUBLE;
    }
    return WEXITSTATUS(status);
}

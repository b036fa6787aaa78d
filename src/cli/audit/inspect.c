/* tenure inspect: asks a running process for a snapshot. docs/snapshot.md has the protocol. */
#include <err.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/option_flags.h"
#include "cli/progress.h"
#include "cli/report/outputs.h"
#include "cli/report/words.h"
#include "cli/subcommands.h"
#include "cli/support.h"

enum { KEY_TIMEOUT = 0x100, DEFAULT_TIMEOUT_SECONDS = 60 };

struct request {
    struct settings settings;
    pid_t pid;
    struct timeval timeout;
};

static error_t parse_argument(int key, char *argument, struct argp_state *state) {
    struct request *request = state->input;
    uint64_t pid = 0;
    const char *end = argument;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->child_inputs[1] = &request->settings;
        return 0;
    case KEY_TIMEOUT:
        request->timeout.tv_sec = (time_t)flag_number(state, "timeout", argument, 0, INT_MAX);
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "no process ID given");
        return 0;
    case ARGP_KEY_ARG:
        if (request->pid) return ARGP_ERR_UNKNOWN;
        if (!text_read_number(&end, 10, &pid) || *end || !pid || pid > INT_MAX)
            argp_error(state, "'%s' is not a process ID", argument);
        request->pid = (pid_t)pid;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* Returns -1 unless the name is that of a socket on which the process itself listens. */
static int connect_to(const char *name, size_t length, const struct request *request) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (length >= sizeof address.sun_path) return -1;
    memcpy(address.sun_path + 1, name, length);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0) err(EXIT_TROUBLE, "cannot make a socket");
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &request->timeout, sizeof request->timeout);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &request->timeout, sizeof request->timeout);
    struct ucred peer;
    socklen_t address_size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    if (connect(connection, (struct sockaddr *)&address, address_size) == 0 &&
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.pid == request->pid)
        return connection;
    close(connection);
    return -1;
}

/* Returns a new string, or NULL. */
static char *read_proc(pid_t pid, const char *file) {
    struct bytes text;
    if (bytes_read_file(&text, words("/proc/%d/%s", pid, file))) return text.data;
    free(text.data);
    return NULL;
}

/* A shell's $! is that of tenure audit, and its first child is the command. */
static pid_t audited_child(pid_t pid) {
    char own[PATH_MAX], other[PATH_MAX];
    if (!realpath("/proc/self/exe", own) || !realpath(words("/proc/%d/exe", pid), other) ||
        strcmp(own, other) != 0)
        return 0;
    char *children = read_proc(pid, words("task/%d/children", pid));
    pid_t child = children ? (pid_t)strtol(children, NULL, 10) : 0;
    free(children);
    return child;
}

/* The process's own list goes with its main thread, but every other thread has one. */
static char *read_sockets(pid_t pid) {
    char *sockets = read_proc(pid, "net/unix");
    if (sockets || errno != ENOENT) return sockets;
    glob_t threads = {0};
    glob(words("/proc/%d/task/*", pid), 0, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc && !sockets; i++)
        sockets = read_proc(pid, words("task%s/net/unix", strrchr(threads.gl_pathv[i], '/')));
    globfree(&threads);
    errno = ENOENT;
    return sockets;
}

static int find_listener(const struct request *request) {
    pid_t pid = request->pid;
    char *sockets = read_sockets(pid);
    if (!sockets && errno == ENOENT) errx(EXIT_TROUBLE, "there is no running process %d", pid);
    if (!sockets) err(EXIT_TROUBLE, "cannot list the sockets of process %d", pid);
    const char *prefix = words(" @" INSPECT_SOCKET_PREFIX "%d.", pid);
    int connection = -1;
    bool has_name = false;
    for (const char *name = sockets; connection < 0 && (name = strstr(name, prefix));) {
        name += strlen(" @");
        has_name = true;
        connection = connect_to(name, strcspn(name, "\n"), request);
    }
    free(sockets);
    if (connection >= 0) return connection;
    if (has_name)
        errx(EXIT_TROUBLE, "cannot connect to process %d; is it in another network namespace?",
             pid);
    errx(EXIT_TROUBLE,
         "process %d is not listening: it must run on Tenure in audit or collect mode, or with "
         "inspect=1",
         pid);
}

static struct bytes fetch(const struct request *request) {
    pid_t pid = request->pid;
    int connection = find_listener(request);
    progress_show("tenure: waiting for process %d to examine its heap", pid);
    /* A refusal may come before the request is read, and then resets the connection. */
    send(connection, INSPECT_REQUEST, strlen(INSPECT_REQUEST), MSG_NOSIGNAL);
    struct bytes answer;
    bool timed_out = !bytes_read(&answer, connection) && errno == EAGAIN;
    close(connection);
    progress_clear();
    if (text_starts_with(answer.data, INSPECT_ERROR_PREFIX)) {
        answer.data[strcspn(answer.data, "\n")] = '\0';
        errx(EXIT_TROUBLE, "process %d refused: %s", pid,
             words_printable(answer.data + strlen(INSPECT_ERROR_PREFIX)));
    }
    if (timed_out)
        errx(EXIT_TROUBLE, "process %d did not answer in time: it may be stopped; see --timeout",
             pid);
    if (!answer.size) errx(EXIT_TROUBLE, "process %d hung up without an answer", pid);
    return answer;
}

int inspect_main(int argc, char **argv) {
    static const struct argp_option flags[] = {
        {"timeout", KEY_TIMEOUT, "SECONDS", .doc = "how long to wait, or 0 for ever (default 60)"},
        {0},
    };
    const struct argp parser = {
        .options = flags,
        .parser = parse_argument,
        .args_doc = "PID",
        .doc = "Report the leaks and fragmentation of a process, which goes on running.",
        .children = (const struct argp_child[]){{.argp = &settings_report_parser},
                                                {.argp = &settings_snapshot_parser},
                                                {0}},
    };
    static struct request request = {.timeout.tv_sec = DEFAULT_TIMEOUT_SECONDS};
    if (argp_parse(&parser, argc, argv, 0, NULL, &request)) return EXIT_TROUBLE;
    outputs_check(&request.settings);
    pid_t child = audited_child(request.pid);
    if (child) request.pid = child;
    static struct bytes snapshot;
    snapshot = fetch(&request);
    return outputs_report_one(&request.settings, snapshot, "the process's answer");
}

#include "cli/live/target.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/bytes.h"
#include "cli/option_flags.h"
#include "cli/report/words.h"

enum { KEY_TIMEOUT = 0x100, DEFAULT_TIMEOUT_SECONDS = 60 };

char *target_read(pid_t pid, const char *file) {
    struct bytes text;
    if (bytes_read_file(&text, words("/proc/%d/%s", pid, file))) return text.data;
    free(text.data);
    return NULL;
}

uint64_t target_field(const char *status, const char *label, unsigned base) {
    uint64_t value = 0;
    return status && text_read_field(&status, label, base, &value) ? value : 0;
}

/* A shell's $! is that of tenure audit, and its first child is the command. */
static pid_t audited_child(pid_t pid) {
    char own[PATH_MAX], other[PATH_MAX];
    if (!realpath("/proc/self/exe", own) || !realpath(words("/proc/%d/exe", pid), other) ||
        strcmp(own, other) != 0)
        return 0;
    char *children = target_read(pid, words("task/%d/children", pid));
    pid_t child = children ? (pid_t)strtol(children, NULL, 10) : 0;
    free(children);
    return child;
}

static error_t parse_argument(int key, char *argument, struct argp_state *state) {
    struct target *target = state->input;
    uint64_t pid = 0;
    const char *end = argument;
    switch (key) {
    case ARGP_KEY_INIT:
        target->timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
        return 0;
    case KEY_TIMEOUT:
        target->timeout_seconds = (unsigned)flag_number(state, "timeout", argument, 0, INT_MAX);
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "no process ID given");
        return 0;
    case ARGP_KEY_ARG:
        if (target->pid) return ARGP_ERR_UNKNOWN;
        if (!text_read_number(&end, 10, &pid) || *end || !pid || pid > INT_MAX)
            argp_error(state, "'%s' is not a process ID", argument);
        target->pid = audited_child((pid_t)pid) ?: (pid_t)pid;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option flags[] = {
    {"timeout", KEY_TIMEOUT, "SECONDS", .doc = "how long to wait, or 0 for ever (default 60)"},
    {0},
};

const struct argp target_parser = {.options = flags, .parser = parse_argument};

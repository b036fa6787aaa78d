#include "cli/command.h"

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/executable.h"
#include "cli/support.h"

static int status_for(int error) { return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE; }

static char *locate(const char *name) {
    char *path = executable_find(name);
    if (!path && errno == ENOENT) errx(EXIT_NOT_FOUND, "%s: command not found", name);
    if (!path) err(EXIT_CANNOT_EXECUTE, "cannot run %s", name);
    char *obstacle = executable_preload_obstacle(path);
    if (obstacle) errx(EXIT_TROUBLE, "cannot preload into %s: %s", name, obstacle);
    return path;
}

error_t command_parse(struct command *command, int key, struct argp_state *state) {
    if (key == ARGP_KEY_NO_ARGS) argp_error(state, "no command given");
    if (key != ARGP_KEY_ARGS) return ARGP_ERR_UNKNOWN;
    command->arguments = state->argv + state->next;
    command->path = locate(command->arguments[0]);
    state->next = state->argc;
    return 0;
}

void command_exec(const struct command *command, char **environment) {
    /* Unlike execve, this hands a script without a #! line to the shell. */
    execvpe(command->path, command->arguments, environment);
    int error = errno;
    /* The file itself was found a moment ago. */
    warn("cannot run %s%s", error == ENOENT ? "the interpreter of " : "", command->arguments[0]);
    _exit(status_for(error));
}

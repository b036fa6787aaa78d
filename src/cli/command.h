/* The user's command, as the subcommands that run one take it. */
#ifndef TENURE_CLI_COMMAND_H
#define TENURE_CLI_COMMAND_H

#include <argp.h>

struct command {
    char **arguments;
    const char *path;
};

/* For the default case of a parser run with ARGP_IN_ORDER: the first argument that is not an option
 * starts the command. Ends the program unless that exists and a library can be preloaded into it.
 */
error_t command_parse(struct command *command, int key, struct argp_state *state);

/* Replaces this process, or ends it as a shell would. */
_Noreturn void command_exec(const struct command *command, char **environment);

#endif

/* The run of a server: start it, wait until it is ready, load it, let it idle, and end it. */
#ifndef TENURE_CLI_COMPARE_SERVER_H
#define TENURE_CLI_COMPARE_SERVER_H

#include "cli/compare/trial.h"

struct service {
    char *load, *ready; /* for the shell; the second may be NULL */
    double settle_seconds, timeout_seconds;
};

struct server_run {
    const struct service *service;
    const struct command *command;
    const struct environment *environment, *client_environment;
    unsigned extras; /* for memory_measure */
    bool is_first;   /* of the whole comparison */
    bool is_warm_up; /* which need not settle */
};

void server_run(struct trial *trial, const struct server_run *run);

#endif

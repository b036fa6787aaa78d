/* One measured run of a command. */
#ifndef TENURE_CLI_COMPARE_TRIAL_H
#define TENURE_CLI_COMPARE_TRIAL_H

#include <stdio.h>

#include "cli/command.h"
#include "cli/environment.h"

/* Times are in seconds and memory in bytes. CPU time and faults are totals over the command and the
 * descendants that were waited for; peak memory is that of the largest among them. */
enum metric { METRIC_WALL, METRIC_CPU, METRIC_PEAK, METRIC_FAULTS, METRIC_COUNT };

struct trial {
    double metrics[METRIC_COUNT];
    int status; /* from wait */
    FILE *output, *errors;
};

struct trial trial_run(const struct command *command, const struct environment *environment);
void trial_close(struct trial *trial);

/* Returns a new phrase such as "exited with status 1: last words", or NULL after a success. */
char *trial_failure(const struct trial *trial);

#endif

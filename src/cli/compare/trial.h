/* One measured run of a command, or of a server under its load. */
#ifndef TENURE_CLI_COMPARE_TRIAL_H
#define TENURE_CLI_COMPARE_TRIAL_H

#include "cli/compare/metric.h"
#include "cli/compare/processes.h"
#include "cli/compare/sampler.h"

/* Times are in seconds and memory in bytes. A server's wall time is that of its load. The rest are
 * totals over the command and its descendants. The user's metrics follow. */
enum { FIGURE_WALL, FIGURE_CPU, FIGURE_PEAK, FIGURE_SETTLED, FIGURE_FAULTS, FIRST_METRIC };
enum { MAX_FIGURES = FIRST_METRIC + MAX_METRICS };

struct trial {
    double figures[MAX_FIGURES];
    struct sampler sampler;
    char *failure;              /* a new phrase such as "the load exited with status 1", or NULL */
    FILE *output, *errors;      /* the command's, or the load's */
    bool left_others;           /* running, when a command that is no server exited */
    struct processes residents; /* those of a server that hold much of its memory throughout */
};

struct trial trial_open(void);
void trial_close(struct trial *trial);

void trial_run(struct trial *trial, const struct command *command,
               const struct environment *environment, unsigned extras);

/* Takes CPU time and faults from a job that has ended, and the peak from the sampler. */
void trial_add_usage(struct trial *trial, const struct job *job);

/* Returns a new phrase such as "exited with status 1", for a status from wait. */
char *status_words(int status);

/* Returns a new phrase, with up to that many last lines of a file after a colon. Frees the old. */
char *with_last_words(char *phrase, FILE *file, size_t lines);

/* Returns NULL if a job that has ended succeeded, or else a new phrase that starts with `who`. */
char *job_failure(const struct job *job, const char *who, size_t lines);

#endif

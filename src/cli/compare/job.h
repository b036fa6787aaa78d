/* A command and all its descendants, none of which outlives this program. */
#ifndef TENURE_CLI_COMPARE_JOB_H
#define TENURE_CLI_COMPARE_JOB_H

#include <stdio.h>

#include "cli/command.h"
#include "cli/compare/keeper.h"
#include "cli/environment.h"

struct job {
    /* Set by the caller. The two files may be the same. */
    FILE *output, *errors;
    bool has_input;   /* or else /dev/null */
    bool is_detached; /* in a session of its own, since servers signal their whole group */

    pid_t keeper; /* 0 when it has ended */
    struct keeper_news *shared;
    struct keeper_news news; /* once it has ended */
};

/* Jobs run between these two. Meanwhile a signal that would end this program is held until
 * jobs_wait, which ends the jobs and runs the handlers of atexit before obeying it. */
void jobs_begin(double grace_seconds);
void jobs_finish(void);

/* Returns at the time given, or sooner if a job may have news. */
void jobs_wait(double until);

/* The job must stay where it is until it has been ended. */
void job_start(struct job *job, const struct command *command,
               const struct environment *environment);

/* Ends whatever is left of it, and waits for that. */
void job_end(struct job *job);

#endif

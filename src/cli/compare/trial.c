#include "cli/compare/trial.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/compare/streams.h"
#include "cli/support.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

struct trial trial_run(const struct command *command, const struct environment *environment) {
    struct trial trial = {.output = streams_temporary(), .errors = streams_temporary()};
    char **variables = environment_vector(environment);
    streams_rewind_input();
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, there would be no child to wait for */

    /* The kernel carries a process's peak across exec. After vfork or posix_spawn that would be
     * this program's whole peak; after fork it is only the few pages that it has written, which is
     * less than any dynamically linked program needs. */
    double start = now();
    pid_t child = fork();
    if (child < 0) err(EXIT_TROUBLE, "cannot start %s", command->arguments[0]);
    if (child == 0) {
        dup2(fileno(trial.output), STDOUT_FILENO);
        dup2(fileno(trial.errors), STDERR_FILENO);
        command_exec(command, variables);
    }
    struct rusage usage;
    if (wait4(child, &trial.status, 0, &usage) < 0)
        err(EXIT_TROUBLE, "cannot wait for %s", command->arguments[0]);
    trial.metrics[METRIC_WALL] = now() - start;
    trial.metrics[METRIC_CPU] = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    trial.metrics[METRIC_PEAK] = (double)usage.ru_maxrss * 1024;
    trial.metrics[METRIC_FAULTS] = (double)(usage.ru_minflt + usage.ru_majflt);
    free(variables);
    return trial;
}

void trial_close(struct trial *trial) {
    fclose(trial->output);
    fclose(trial->errors);
}

char *trial_failure(const struct trial *trial) {
    if (trial->status == 0) return NULL;
    char *words = streams_last_line(trial->errors);
    const char *colon = *words ? ": " : "";
    int status = trial->status;
    char *failure = WIFEXITED(status)
                        ? formatted("exited with status %d%s%s", WEXITSTATUS(status), colon, words)
                        : formatted("was killed by signal %d (%s)%s%s", WTERMSIG(status),
                                    strsignal(WTERMSIG(status)), colon, words);
    free(words);
    return failure;
}

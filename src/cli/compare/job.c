#include "cli/compare/job.h"

#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/audit/supervisor.h"
#include "cli/compare/processes.h"
#include "cli/compare/streams.h"
#include "cli/progress.h"
#include "cli/support.h"

enum { MAX_JOBS = 2 }; /* a server and a client */

static pid_t owner, keepers[MAX_JOBS];
static sigset_t awaited, original_mask;
static double grace;
static int fatal_signal;

static pid_t *place_of(pid_t keeper) {
    pid_t *place = keepers;
    while (place < keepers + MAX_JOBS - 1 && *place != keeper) place++;
    return place;
}

static void tell_all(int request) {
    for (size_t i = 0; i < MAX_JOBS; i++)
        if (keepers[i]) kill(keepers[i], request);
}

static void end_at_exit(void) {
    if (getpid() != owner) return;
    progress_clear();
    tell_all(KEEPER_END);
    for (size_t i = 0; i < MAX_JOBS; i++)
        while (keepers[i] && waitpid(keepers[i], NULL, WNOHANG) == 0)
            if (signal_await(&awaited, INFINITY) == SIGINT) tell_all(KEEPER_KILL);
    if (fatal_signal) supervisor_die_by(fatal_signal);
}

void jobs_begin(double grace_seconds) {
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    owner = getpid();
    grace = grace_seconds;
    processes_note_outsiders();
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, there would be no child to wait for */
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        struct sigaction action;
        sigaction(endings[i], NULL, &action);
        if (action.sa_handler != SIG_IGN) sigaddset(&awaited, endings[i]);
    }
    sigprocmask(SIG_BLOCK, &awaited, &original_mask);
    atexit(end_at_exit);
}

void jobs_finish(void) { sigprocmask(SIG_SETMASK, &original_mask, NULL); }

void jobs_wait(double until) {
    int number = signal_await(&awaited, until);
    if (number > 0 && number != SIGCHLD) {
        fatal_signal = number;
        exit(EXIT_FAILURE);
    }
    for (size_t i = 0; i < MAX_JOBS; i++) {
        siginfo_t ending = {0};
        if (keepers[i]) waitid(P_PID, (id_t)keepers[i], &ending, WEXITED | WNOHANG | WNOWAIT);
        if (ending.si_pid && ending.si_status)
            errx(EXIT_TROUBLE, "lost control of a command's processes");
    }
}

void job_start(struct job *job, const struct command *command,
               const struct environment *environment) {
    job->shared =
        mmap(NULL, sizeof *job->shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char **variables = environment_vector(environment);
    if (job->has_input) streams_rewind_input();
    if (job->shared == MAP_FAILED || (job->keeper = fork()) < 0)
        err(EXIT_TROUBLE, "cannot start %s", command->arguments[0]);
    if (job->keeper == 0) {
        keeper_start(owner, job->shared, grace);
        if (job->is_detached) setsid();
        if (!job->has_input) dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(fileno(job->output), STDOUT_FILENO);
        dup2(fileno(job->errors), STDERR_FILENO);
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
        command_exec(command, variables);
    }
    *place_of(0) = job->keeper;
    free(variables);
}

void job_end(struct job *job) {
    if (!job->keeper) return;
    for (jobs_wait(0); !job->shared->is_empty; jobs_wait(seconds_now() + 1))
        kill(job->keeper, KEEPER_END);
    waitpid(job->keeper, NULL, 0);
    *place_of(job->keeper) = 0;
    job->keeper = 0;
    job->news = *job->shared;
    munmap(job->shared, sizeof *job->shared);
}

#include "cli/compare/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/compare/streams.h"
#include "cli/support.h"

struct trial trial_open(void) {
    return (struct trial){.output = streams_temporary(), .errors = streams_temporary()};
}

void trial_close(struct trial *trial) {
    fclose(trial->output);
    fclose(trial->errors);
    free(trial->failure);
    free(trial->residents.entries);
}

static double seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

void trial_add_usage(struct trial *trial, const struct job *job) {
    const struct rusage *usage = &job->news.usage;
    trial->figures[FIGURE_CPU] = seconds(usage->ru_utime) + seconds(usage->ru_stime);
    trial->figures[FIGURE_FAULTS] = (double)(usage->ru_minflt + usage->ru_majflt);
    trial->figures[FIGURE_PEAK] = trial->sampler.peak;
}

char *status_words(int status) {
    if (WIFEXITED(status)) return formatted("exited with status %d", WEXITSTATUS(status));
    return formatted("was killed by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

char *with_last_words(char *phrase, FILE *file, size_t lines) {
    char *words = streams_last_lines(file, lines);
    char *whole = formatted("%s%s%s", phrase, *words ? ": " : "", words);
    free(words);
    free(phrase);
    return whole;
}

char *job_failure(const struct job *job, const char *who, size_t lines) {
    bool is_own = job->news.status != 0;
    if (!is_own && !status_is_crash(job->news.orphan_status)) return NULL;
    char *words = status_words(is_own ? job->news.status : job->news.orphan_status);
    char *phrase = formatted("%s%s %s", is_own ? "" : "a descendant of ", who, words);
    free(words);
    char *errors = streams_last_lines(job->errors, 1);
    FILE *file = *errors ? job->errors : job->output;
    free(errors);
    return with_last_words(phrase, file, lines);
}

void trial_run(struct trial *trial, const struct command *command,
               const struct environment *environment, unsigned extras) {
    struct job job = {.output = trial->output, .errors = trial->errors, .has_input = true};
    job_start(&job, command, environment);
    sampler_start(&trial->sampler, &job, extras);
    while (!job.shared->has_exited) sampler_wait(&trial->sampler, INFINITY);
    trial->left_others = job.shared->left_others;
    if (trial->left_others) sampler_finish(&trial->sampler);
    job_end(&job);
    sampler_add_high_water(&trial->sampler, (double)job.news.usage.ru_maxrss * 1024);
    trial->figures[FIGURE_WALL] = job.news.end - job.news.start;
    trial_add_usage(trial, &job);
    trial->failure = job_failure(&job, "the command", 1);
}

#include "cli/compare/server.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/compare/streams.h"
#include "cli/progress.h"
#include "cli/support.h"

enum { SHOWN_LINES = 4 };

/* A process that holds under this part of a server's memory is taken for a helper. */
enum { HELPER_FRACTION = 10 };

/* Without SO_REUSEADDR, a port stays taken for the 60 seconds of TIME_WAIT. */
enum { ADDRESS_SECONDS = 65 };

static const double poll_seconds = 0.02, idle_seconds = 1, address_poll_seconds = 0.5;

/* A check that is still waiting after this long, with no server started, has found none. */
static const double absence_seconds = 0.9;

/* A client may learn that its server has died before the keeper does. */
static const double death_seconds = 0.2;

struct server {
    const struct server_run *run;
    struct job job;
    struct sampler *sampler;
};

/* The status with which it failed or ended, or -1. A daemon's first process exits with 0. */
static int ending_of(const struct keeper_news *news) {
    bool is_empty = news->is_empty;
    if (news->has_exited && news->status) return news->status;
    return is_empty || status_is_crash(news->orphan_status) ? news->orphan_status : -1;
}

static bool has_died(const struct server *server) {
    return server->job.keeper && ending_of(server->job.shared) >= 0;
}

static char *death_words(const struct server *server, int status, const char *when) {
    char *words = status_words(status), *phrase = formatted("the server %s %s", words, when);
    free(words);
    return with_last_words(phrase, server->job.output, SHOWN_LINES);
}

static char *death(const struct server *server, const char *when) {
    return has_died(server) ? death_words(server, ending_of(server->job.shared), when) : NULL;
}

/* Waits until the time is past, the server has died, or any client has exited. */
static void watch(const struct server *server, const struct job *client, double until) {
    while (seconds_now() < until && !has_died(server) && !(client && client->shared->has_exited)) {
        if (server->job.keeper)
            sampler_wait(server->sampler, until);
        else
            jobs_wait(until);
    }
}

/* Returns false if it had to be cut short. */
static bool run_client(const struct server *server, struct job *client, char *script,
                       double until) {
    const struct command shell = {(char *[]){(char[]){"sh"}, (char[]){"-c"}, script, NULL},
                                  "/bin/sh"};
    job_start(client, &shell, server->run->client_environment);
    watch(server, client, until);
    bool has_exited = client->shared->has_exited;
    job_end(client);
    return has_exited;
}

/* Runs --ready once. Returns NULL if it succeeded, or else a new phrase. */
static char *ask_if_ready(const struct server *server, double until) {
    FILE *output = streams_temporary();
    struct job client = {.output = output, .errors = output};
    bool has_exited = run_client(server, &client, server->run->service->ready, until);
    char *refusal = has_exited ? job_failure(&client, "--ready", 1)
                               : with_last_words(formatted("--ready did not finish"), output, 1);
    fclose(output);
    int status = WIFEXITED(client.news.status) ? WEXITSTATUS(client.news.status) : 0;
    if (status == EXIT_NOT_FOUND || status == EXIT_CANNOT_EXECUTE) {
        progress_clear();
        errx(EXIT_TROUBLE, "%s", refusal);
    }
    return refusal;
}

/* A load must never reach a server that is not ours. If --ready only comes to succeed too soon,
 * it is looking at something that the last run left behind, such as a socket's file. */
static bool is_ready_too_soon(const struct server *server) {
    char *refusal = ask_if_ready(server, seconds_now() + absence_seconds);
    bool is_ready = !refusal;
    free(refusal);
    if (!is_ready || !server->run->is_first) return is_ready;
    progress_clear();
    errx(EXIT_TROUBLE,
         "--ready succeeds before the server is started, so another may be running at its address. "
         "Stop that one, or give a command that fails until this one is ready, or none");
}

/* Returns true once it listens or has gone idle. */
static bool await_signs(const struct server *server, double until) {
    unsigned long last_ticks = 0;
    for (double busy = seconds_now(); seconds_now() < until && !has_died(server);) {
        struct processes processes = processes_below(server->job.keeper);
        bool listens = processes_listen(processes);
        unsigned long ticks = 0;
        for (size_t i = 0; i < processes.count; i++) {
            ticks += processes.entries[i].ticks;
            if (processes.entries[i].is_running) busy = seconds_now();
        }
        free(processes.entries);
        /* An idle server's timers may take one tick. */
        if (ticks > last_ticks + 1 || ticks < last_ticks) {
            busy = seconds_now();
            last_ticks = ticks;
        }
        if (listens || seconds_now() - busy >= idle_seconds) return true;
        watch(server, NULL, seconds_now() + poll_seconds);
    }
    return false;
}

/* Returns NULL once it is ready, or else the last reason to think that it is not. */
static char *await_answer(const struct server *server, double until) {
    char *refusal = ask_if_ready(server, until);
    while (refusal && !has_died(server)) {
        watch(server, NULL, seconds_now() + poll_seconds);
        if (seconds_now() >= until) break;
        char *next = ask_if_ready(server, until);
        if (next && seconds_now() >= until) { /* it was cut short, and says less */
            free(next);
            break;
        }
        free(refusal);
        refusal = next;
    }
    return refusal;
}

static char *start(struct server *server) {
    const struct server_run *run = server->run;
    const struct service *service = run->service;
    bool needs_signs = !service->ready || is_ready_too_soon(server);
    server->job.output = server->job.errors = streams_temporary();
    job_start(&server->job, run->command, run->environment);
    sampler_start(server->sampler, &server->job, run->extras);

    double until = seconds_now() + service->timeout_seconds;
    char *refusal = NULL;
    if (needs_signs && !await_signs(server, until))
        refusal = formatted("it neither listened on a socket nor went idle");
    else if (service->ready)
        refusal = await_answer(server, until);
    char *failure = death(server, "before it was ready");
    if (refusal && !failure)
        failure = with_last_words(formatted("the server was not ready within the --timeout of %g s "
                                            "(%s)",
                                            service->timeout_seconds, refusal),
                                  server->job.output, SHOWN_LINES);
    free(refusal);
    return failure;
}

static bool lacks_address(const struct server *server) {
    if (!has_died(server)) return false;
    char *text = streams_text(server->job.output);
    bool is_taken = strcasestr(text, "address already in use") || strstr(text, "EADDRINUSE");
    free(text);
    return is_taken;
}

static char *start_patiently(struct server *server) {
    for (double until = seconds_now() + ADDRESS_SECONDS;;) {
        char *failure = start(server);
        if (server->run->is_first || seconds_now() > until || !lacks_address(server))
            return failure;
        free(failure);
        job_end(&server->job);
        fclose(server->job.output);
        progress_show("waiting for the last run's address to be free");
        watch(server, NULL, seconds_now() + address_poll_seconds);
    }
}

/* Of the processes that were there earlier, those that are now and hold much of the memory. */
static struct processes residents_of(const struct server *server, struct processes earlier) {
    struct processes now = processes_below(server->job.keeper), residents = {0};
    unsigned long total = 0;
    for (size_t i = 0; i < now.count; i++) total += now.entries[i].resident_pages;
    for (size_t i = 0; i < now.count; i++) {
        const struct process *process = &now.entries[i];
        bool is_old = false;
        for (size_t j = 0; j < earlier.count; j++)
            is_old |= earlier.entries[j].image == process->image;
        if (is_old && process->image && process->resident_pages * HELPER_FRACTION >= total)
            APPEND(residents.entries, residents.count, *process);
    }
    free(now.entries);
    return residents;
}

static char *load(const struct server *server, struct trial *trial) {
    struct job client = {.output = trial->output, .errors = trial->errors, .has_input = true};
    struct processes earlier = processes_below(server->job.keeper);
    run_client(server, &client, server->run->service->load, INFINITY);
    sampler_hasten(server->sampler);
    trial->residents = residents_of(server, earlier);
    free(earlier.entries);
    trial->figures[FIGURE_WALL] = client.news.end - client.news.start;
    server->sampler->timeline.load_start = client.news.start - server->sampler->start;
    server->sampler->timeline.load_end = client.news.end - server->sampler->start;

    if (client.news.status) watch(server, NULL, seconds_now() + death_seconds);
    char *failure = death(server, "under the load");
    return failure ? failure : job_failure(&client, "the load", SHOWN_LINES);
}

static char *settle(const struct server *server, struct trial *trial) {
    double seconds = server->run->is_warm_up ? 0 : server->run->service->settle_seconds;
    watch(server, NULL, seconds_now() + seconds);
    trial->figures[FIGURE_SETTLED] = sampler_finish(server->sampler);
    /* Only a server that is on its way out has no memory. */
    if (trial->figures[FIGURE_SETTLED] < 1) watch(server, NULL, seconds_now() + idle_seconds);
    return death(server, "after the load");
}

void server_run(struct trial *trial, const struct server_run *run) {
    struct server server = {.run = run, .job.is_detached = true, .sampler = &trial->sampler};
    char *failure = start_patiently(&server);
    if (!failure) failure = load(&server, trial);
    if (!failure) failure = settle(&server, trial);
    job_end(&server.job);
    int status = server.job.news.status;
    if (!status_is_crash(status)) status = server.job.news.orphan_status;
    if (!failure && status_is_crash(status)) failure = death_words(&server, status, "as it ended");
    fclose(server.job.output);
    trial_add_usage(trial, &server.job);
    trial->failure = failure;
}

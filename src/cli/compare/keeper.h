/* The process that stands between this program and a command. It adopts the command's orphans, so
 * that all of them stay below it, and ends them on request or when this program is gone. */
#ifndef TENURE_CLI_COMPARE_KEEPER_H
#define TENURE_CLI_COMPARE_KEEPER_H

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>

/* Requests to end them: with SIGTERM and a time to obey it, or at once. */
enum { KEEPER_END = SIGTERM, KEEPER_KILL = SIGUSR1 };

/* In shared memory. The keeper sends its parent SIGCHLD at each change. */
struct keeper_news {
    double start, end; /* of the command's own process */
    int status;        /* from wait */
    atomic_bool has_exited;
    atomic_bool left_others;  /* running, when it exited */
    atomic_int orphan_status; /* of the last to end unasked, or the first to crash */
    atomic_bool is_empty;
    struct rusage usage; /* of them all, once it is empty */
};

double seconds_now(void);

/* Waits for one of the blocked signals. Returns it, or -1 once the time is past. */
int signal_await(const sigset_t *signals, double until);

/* Tells whether a status from wait is that of a program that went wrong, whoever asked it to end.
 */
bool status_is_crash(int status);

/* Makes a new child of `parent` a keeper. Returns only in the keeper's own child, which is to run
 * the command, with every signal blocked. */
void keeper_start(pid_t parent, struct keeper_news *news, double grace_seconds);

#endif

#include "cli/compare/keeper.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/compare/processes.h"
#include "cli/support.h"

/* The kernel can take this long to free the memory of a large process that was killed. */
enum { KILL_SECONDS = 30 };

static const double look_seconds = 0.05;

struct keeper {
    pid_t parent, command;
    struct keeper_news *news;
    sigset_t signals;
    pid_t *asked;
    size_t asked_count;
};

double seconds_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int signal_await(const sigset_t *signals, double until) {
    if (isinf(until)) return sigwaitinfo(signals, NULL);
    double whole, part = modf(fmax(0, until - seconds_now()), &whole);
    return sigtimedwait(signals, NULL, &(struct timespec){(time_t)whole, (long)(part * 1e9)});
}

bool status_is_crash(int status) {
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return number == SIGSEGV || number == SIGBUS || number == SIGABRT || number == SIGILL ||
           number == SIGFPE;
}

/* Ends the keeper when nobody is left. */
static void reap(const struct keeper *keeper) {
    struct keeper_news *news = keeper->news;
    bool has_exited = false;
    int status;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        if (ended == keeper->command && !news->has_exited) {
            news->end = seconds_now();
            news->status = status;
            has_exited = true;
        } else if (!status_is_crash(news->orphan_status) &&
                   (!keeper->asked_count || status_is_crash(status))) {
            news->orphan_status = status;
        }
    }
    if (has_exited) {
        news->left_others = ended == 0;
        news->has_exited = true;
    }
    if (ended < 0) {
        getrusage(RUSAGE_CHILDREN, &news->usage);
        news->is_empty = true;
        _exit(EXIT_SUCCESS);
    }
    if (getppid() == keeper->parent) kill(keeper->parent, SIGCHLD);
}

static bool was_asked(const struct keeper *keeper, pid_t id) {
    for (size_t i = 0; i < keeper->asked_count; i++)
        if (keeper->asked[i] == id) return true;
    return false;
}

/* Each is asked once. One that starts later may be helping its parent to clean up, so it is asked
 * only as an orphan. */
static void signal_all(struct keeper *keeper, bool is_forced) {
    bool is_first = !keeper->asked_count;
    struct processes processes = processes_below(getpid());
    for (size_t i = 0; i < processes.count; i++) {
        const struct process *process = &processes.entries[i];
        if (is_forced) kill(process->id, SIGKILL);
        if (was_asked(keeper, process->id) || (!is_first && process->parent != getpid())) continue;
        APPEND(keeper->asked, keeper->asked_count, process->id);
        kill(process->id, SIGTERM);
        kill(process->id, SIGCONT);
    }
    free(processes.entries);
}

static _Noreturn void end_all(struct keeper *keeper, double grace_seconds) {
    for (double limit = seconds_now() + grace_seconds; seconds_now() < limit + KILL_SECONDS;) {
        signal_all(keeper, seconds_now() >= limit);
        if (signal_await(&keeper->signals, seconds_now() + look_seconds) == KEEPER_KILL)
            limit = fmin(limit, seconds_now());
        reap(keeper);
    }
    struct processes left = processes_below(getpid());
    for (size_t i = 0; i < left.count; i++)
        warnx("cannot end process %d (%s)", left.entries[i].id, left.entries[i].name);
    _exit(EXIT_TROUBLE);
}

void keeper_start(pid_t parent, struct keeper_news *news, double grace_seconds) {
    struct keeper keeper = {.parent = parent, .news = news};
    sigfillset(&keeper.signals);
    sigprocmask(SIG_BLOCK, &keeper.signals, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    prctl(PR_SET_PDEATHSIG, KEEPER_END, 0, 0, 0);
    if (getppid() != parent) _exit(EXIT_TROUBLE);

    /* The kernel carries a process's peak across exec. After vfork or posix_spawn that would be
     * this program's whole peak; after fork it is only the few pages that it has written, which is
     * less than any dynamically linked program needs. */
    news->start = seconds_now();
    keeper.command = fork();
    if (keeper.command == 0) return;
    if (keeper.command < 0) {
        warn("cannot start a process");
        _exit(EXIT_TROUBLE);
    }
    setpgid(0, 0); /* to outlive a SIGKILL for the whole group */
    for (;;) {
        int number = signal_await(&keeper.signals, INFINITY);
        reap(&keeper);
        if (number == KEEPER_END) end_all(&keeper, grace_seconds);
        if (number == KEEPER_KILL) end_all(&keeper, 0);
    }
}

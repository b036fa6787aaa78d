#include "cli/audit/supervisor.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/support.h"

/* All but job control, which should stop this process along with the command. */
static sigset_t awaited_signals(void) {
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    return signals;
}

pid_t supervisor_fork(void) {
    sigset_t signals = awaited_signals();
    sigset_t original_mask;
    sigprocmask(SIG_BLOCK, &signals, &original_mask);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL); /* if ignored, there would be no status */
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    pid_t child = fork();
    if (child < 0) err(EXIT_TROUBLE, "cannot start the command");
    if (child == 0) {
        /* The one signal that cannot be passed on. */
        prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
        return 0;
    }
    /* A pipe's writer should see the command close it, and no file should take the number of a
     * stream that came closed. */
    close(STDIN_FILENO);
    int null;
    do null = open("/dev/null", O_RDWR);
    while (null >= 0 && null <= STDERR_FILENO);
    close(null);
    return child;
}

/* The terminal signals the whole group, so the command has those already; the exception is a
 * hangup, which goes to a session's leader alone. */
static bool is_for_command(const siginfo_t *signal, pid_t command) {
    if (signal->si_signo == SIGCHLD) return false;
    if (signal->si_signo == SIGHUP && getsid(0) == getpid()) return true;
    if (signal->si_signo == SIGALRM && signal->si_code == SI_KERNEL) return true;
    return signal->si_code <= SI_USER && signal->si_pid != command && signal->si_pid != getpid();
}

int supervisor_wait(pid_t command) {
    sigset_t signals = awaited_signals();
    for (;;) {
        siginfo_t received;
        int status, number = sigwaitinfo(&signals, &received);
        if (number > 0 && is_for_command(&received, command)) kill(command, number);
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended != command) continue;
            /* A signal for the command that comes late, as the second of the two that timeout(1)
             * sends, must not cost the report. Only an interrupt ends that. */
            sigemptyset(&signals);
            sigaddset(&signals, SIGINT);
            sigtimedwait(&signals, NULL, &(struct timespec){0});
            sigprocmask(SIG_UNBLOCK, &signals, NULL);
            return status;
        }
    }
}

bool supervisor_has_descendants(void) {
    pid_t ended;
    do ended = waitpid(-1, NULL, WNOHANG);
    while (ended > 0);
    return ended == 0;
}

void supervisor_die_by(int number) {
    /* The command's core dump is the one to keep. */
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    _exit(128 + number);
}

#include "os/helper.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/call.h"
#include "os/file.h"
#include "os/path.h"
#include "os/process.h"
#include "os/signals.h"

enum { CANNOT_RUN = 127 };

int os_helper_input(const void *bytes, size_t length) {
    long descriptor = OS_OPEN_UNSEEN(os_call(memfd_create, "tenure", MFD_CLOEXEC));
    if (descriptor < 0) return -1;
    if (os_write_whole(descriptor, bytes, length) == 0) return (int)descriptor;
    os_call(close, descriptor);
    return -1;
}

/* No fork handler runs, so a child may do nothing but make system calls. */
static long split(void) { return os_call(clone, 0); }

static int wait_for(long child) {
    int status = 0;
    long result = child;
    while (child > 0 && (result = os_call(wait4, child, &status, __WALL)) == -EINTR) continue;
    return result > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int os_helper_run(const char *command, const char *words, int input) {
    if (input < 0) return -1;
    if (LOAD(os_filter_is_set)) { /* The helper would inherit it. */
        os_call(close, input);
        return -1;
    }
    const char *path = os_environment_value("PATH=");
    const char *environment[] = {path ? path - strlen("PATH=") : NULL, NULL};
    const char *arguments[] = {"sh", "-c", "eval \"exec $0 $1\"", command, words, NULL};
    os_signal_set mask = os_signals_block(~(os_signal_set)0);
    long middle = split();
    /* exec makes a child one that sends SIGCHLD, so another stands in between. */
    if (middle == 0) {
        os_signal_exchange(SIGCHLD, &(struct os_signal_action){0}, NULL);
        long helper = split();
        if (helper) os_call(exit_group, wait_for(helper));
        os_call(dup2, input, STDIN_FILENO);
        os_call(fcntl, STDIN_FILENO, F_SETFD, 0);
        os_call(dup2, STDERR_FILENO, STDOUT_FILENO);
        os_call(execve, "/bin/sh", arguments, environment);
        os_call(exit_group, CANNOT_RUN);
    }
    os_signals_set_mask(mask);
    os_call(close, input);
    return wait_for(middle);
}

#include "cli/live/listener.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/request.h"
#include "base/text.h"
#include "cli/bytes.h"
#include "cli/live/target.h"
#include "cli/report/words.h"
#include "cli/support.h"

struct threads {
    struct listener listener;
    bool is_caught;
    uint64_t most_filters;
};

static bool has_signal(const char *status, const char *label) {
    return target_field(status, label, 16) >> (REQUEST_SIGNAL - 1) & 1;
}

static void note_thread(struct threads *threads, pid_t id, const char *status) {
    if (!status || strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX")) return;
    uint64_t mode = target_field(status, "\nSeccomp:", 10);
    uint64_t filters = mode == SECCOMP_MODE_STRICT
                           ? UINT64_MAX
                           : target_field(status, "\nSeccomp_filters:", 10) ?: mode != 0;
    if (filters > threads->most_filters) threads->most_filters = filters;

    struct listener *listener = &threads->listener;
    bool is_ready = !has_signal(status, "\nSigBlk:");
    if (listener->thread && (listener->is_ready || !is_ready)) return;
    listener->thread = id;
    listener->is_ready = is_ready;
    listener->has_one_queued = has_signal(status, "\nSigPnd:");
    listener->is_stopped = strcasestr(status, "\nState:\tT");
    threads->is_caught = has_signal(status, "\nSigCgt:");
}

static struct threads read_threads(pid_t pid) {
    struct threads threads = {.listener.pid = pid};
    glob_t paths = {0};
    glob(words("/proc/%d/task/*", pid), GLOB_NOSORT, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        pid_t id = (pid_t)strtol(strrchr(paths.gl_pathv[i], '/') + 1, NULL, 10);
        char *status = target_read(pid, words("task/%d/status", id));
        pid_t group = (pid_t)target_field(status, "\nTgid:", 10);
        if (group && group != pid) errx(EXIT_TROUBLE, "%d is a thread of process %d", pid, group);
        note_thread(&threads, id, status);
        free(status);
    }
    globfree(&paths);
    if (!threads.listener.thread) errx(EXIT_TROUBLE, "there is no running process %d", pid);
    return threads;
}

static int open_mappings(const struct listener *listener) {
    pid_t pid = listener->pid;
    int file = open(words("/proc/%d/task/%d/maps", pid, listener->thread), O_RDONLY | O_CLOEXEC);
    if (file >= 0) return file;
    if (errno == EACCES || errno == EPERM)
        errx(EXIT_TROUBLE,
             "no permission to look into process %d: that takes CAP_SYS_PTRACE, unless it is "
             "yours and has not changed its IDs",
             pid);
    err(EXIT_TROUBLE, "cannot look into process %d", pid);
}

struct listener listener_find(pid_t pid) {
    size_t mark = words_mark();
    struct listener first = read_threads(pid).listener;
    /* The threads are read again, so that what they say is of the program that this list is of. */
    int file = open_mappings(&first);
    struct threads threads = read_threads(pid);
    threads.listener.mappings = file;
    struct bytes mappings;
    bytes_read(&mappings, file);
    const char *text = mappings.data;
    uint64_t known_filters = 0;
    bool listens = text_read_field(&text, " /memfd:" REQUEST_LISTENER_NAME, 10, &known_filters);
    if (listens ? threads.most_filters > known_filters
                : strstr(mappings.data, " /memfd:" REQUEST_CONFINED_NAME) != NULL)
        errx(EXIT_TROUBLE,
             "process %d has a seccomp filter of its own, which may forbid it to answer", pid);
    if (!listens || !threads.is_caught)
        errx(EXIT_TROUBLE,
             "process %d is not listening: it must run on Tenure in audit or collect mode, or "
             "with inspect=1",
             pid);
    free(mappings.data);
    words_release(mark);
    return threads.listener;
}

/* exec drops the address space first, and later discards any signal that looks like a timer's. So
 * the last look at the mappings comes right before the signal, and that looks like a timer's. */
void listener_send(const struct listener *listener, uint32_t token) {
    siginfo_t info = {.si_signo = REQUEST_SIGNAL, .si_code = SI_TIMER};
    info.si_value.sival_ptr = (void *)(uintptr_t)request_value(token);
    if (pread(listener->mappings, &(char){0}, 1, 0) == 1 &&
        syscall(SYS_rt_tgsigqueueinfo, listener->pid, listener->thread, REQUEST_SIGNAL, &info) &&
        errno != ESRCH)
        err(EXIT_TROUBLE, "cannot signal process %d", listener->pid);
}

#include "cli/live/listener.h"

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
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
    pid_t *ids; /* the oldest first */
    size_t count;
};

static bool has_signal(const char *status, const char *label) {
    return target_field(status, label, 16) >> (REQUEST_SIGNAL - 1) & 1;
}

static char *read_status(pid_t pid, pid_t id) {
    return target_read(pid, words("task/%d/status", id));
}

static bool has_exited(const char *status) {
    /* One that goes while its status is being made shows no threads, and no signals either. */
    return !target_field(status, "\nThreads:", 10) || strstr(status, "\nState:\tZ") ||
           strstr(status, "\nState:\tX");
}

/* The main thread stays listed until the process ends. Returns whether it is the only one. */
static bool check_process(pid_t pid) {
    char *status = read_status(pid, pid);
    pid_t group = (pid_t)target_field(status, "\nTgid:", 10);
    bool is_alone = target_field(status, "\nThreads:", 10) <= 1;
    if (group && group != pid) errx(EXIT_TROUBLE, "%d is a thread of process %d", pid, group);
    if (is_alone && has_exited(status)) errx(EXIT_TROUBLE, "there is no running process %d", pid);
    free(status);
    return is_alone;
}

static struct threads list_threads(pid_t pid) {
    struct threads threads = {0};
    DIR *directory = opendir(words("/proc/%d/task", pid));
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id) APPEND(threads.ids, threads.count, id);
    }
    if (directory) closedir(directory);
    return threads;
}

static uint64_t most_filters(pid_t pid) {
    struct threads threads = list_threads(pid);
    uint64_t most = 0;
    for (size_t i = 0; i < threads.count; i++) {
        char *status = read_status(pid, threads.ids[i]);
        uint64_t mode = target_field(status, "\nSeccomp:", 10);
        uint64_t filters = mode == SECCOMP_MODE_STRICT
                               ? UINT64_MAX
                               : target_field(status, "\nSeccomp_filters:", 10) ?: mode != 0;
        if (filters > most && !has_exited(status)) most = filters;
        free(status);
    }
    free(threads.ids);
    return most;
}

/* One that takes the signal now, or else any that is alive, or else 0. */
static pid_t choose_thread(pid_t pid, bool prefers_young) {
    struct threads threads = list_threads(pid);
    pid_t chosen = 0;
    bool is_ready = false;
    for (size_t i = 0; i < threads.count && !is_ready; i++) {
        pid_t id = threads.ids[prefers_young && i ? threads.count - i : i];
        char *status = read_status(pid, id);
        is_ready = !has_exited(status) && !has_signal(status, "\nSigBlk:");
        if (is_ready || (!chosen && !has_exited(status))) chosen = id;
        free(status);
    }
    free(threads.ids);
    return chosen;
}

/* A list of mappings is blank or unreadable once its thread has exited, or the program changed. */
static bool is_current(int mappings) { return pread(mappings, &(char){0}, 1, 0) == 1; }

/* Returns -1 if the thread has gone. */
static int open_mappings(pid_t pid, pid_t id) {
    int file = open(words("/proc/%d/task/%d/maps", pid, id), O_RDONLY | O_CLOEXEC), error = errno;
    if (file >= 0 && is_current(file)) return file;
    if (file >= 0) close(file);
    if (file >= 0 || error == ENOENT || error == ESRCH) return -1;
    char *status = read_status(pid, id);
    bool has_memory = target_field(status, "\nVmSize:", 10);
    free(status);
    if (!has_memory) return -1;
    if (error == EACCES || error == EPERM)
        errx(EXIT_TROUBLE,
             "no permission to look into process %d: that takes CAP_SYS_PTRACE, unless it is "
             "yours and has not changed its IDs",
             pid);
    errx(EXIT_TROUBLE, "cannot look into process %d: %s", pid, strerror(error));
}

static void check_sign(pid_t pid, const char *mappings, const char *status, uint64_t filters) {
    const char *text = mappings;
    uint64_t known_filters = 0;
    bool listens = text_read_field(&text, " /memfd:" REQUEST_LISTENER_NAME, 10, &known_filters);
    if (listens ? filters > known_filters
                : strstr(mappings, " /memfd:" REQUEST_CONFINED_NAME) != NULL)
        errx(EXIT_TROUBLE,
             "process %d has a seccomp filter of its own, which may forbid it to answer", pid);
    if (!listens || !has_signal(status, "\nSigCgt:"))
        errx(EXIT_TROUBLE,
             "process %d is not listening: it must run on Tenure in audit or collect mode, or "
             "with inspect=1",
             pid);
}

/* The slow look at every thread comes first, so that the chosen one need not last long. The main
 * thread is the likeliest to, and then the oldest, unless one has failed to already. */
bool listener_find(struct listener *listener, pid_t pid, bool is_retry) {
    size_t mark = words_mark();
    bool is_alone = check_process(pid);
    uint64_t filters = most_filters(pid);
    pid_t id = choose_thread(pid, is_retry);
    int file = open_mappings(pid, id);
    struct bytes mappings;
    bool is_whole = bytes_read(&mappings, file);
    /* Read now, so that what it says is of the program that the list is of. */
    char *status = read_status(pid, id);
    bool is_found = is_whole && !has_exited(status) && is_current(file);
    /* A kernel thread has no mappings, and never will. */
    if (is_found || (is_alone && file < 0 && check_process(pid)))
        check_sign(pid, mappings.data, status, filters);
    if (is_found)
        *listener = (struct listener){pid,
                                      id,
                                      file,
                                      .is_ready = !has_signal(status, "\nSigBlk:"),
                                      .has_one_queued = has_signal(status, "\nSigPnd:"),
                                      .is_stopped = strcasestr(status, "\nState:\tT")};
    else if (file >= 0)
        close(file);
    free(status);
    free(mappings.data);
    words_release(mark);
    return is_found;
}

bool listener_is_lost(const struct listener *listener) { return !is_current(listener->mappings); }

/* exec drops the address space first, and later discards any signal that looks like a timer's. So
 * the last look at the mappings comes right before the signal, and that looks like a timer's. */
void listener_send(const struct listener *listener, uint32_t token) {
    siginfo_t info = {.si_signo = REQUEST_SIGNAL, .si_code = SI_TIMER};
    info.si_value.sival_ptr = (void *)(uintptr_t)request_value(token);
    if (is_current(listener->mappings) &&
        syscall(SYS_rt_tgsigqueueinfo, listener->pid, listener->thread, REQUEST_SIGNAL, &info) &&
        errno != ESRCH)
        err(EXIT_TROUBLE, "cannot signal process %d", listener->pid);
}

#include "cli/audit/inbox.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/tally.h"
#include "base/text.h"
#include "cli/support.h"

#define SUFFIX ".snapshot"

/* A server that root starts may end as another user. So that one may write to the inner directory,
 * whose name it has from its environment, while nobody else can list the outer one to learn it. */
char *inbox_create(void) {
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent) parent = P_tmpdir;
    char *outer = formatted("%s/tenure-audit-XXXXXX", parent);
    if (!mkdtemp(outer)) err(EXIT_TROUBLE, "cannot make a directory in %s", parent);
    char *inbox = formatted("%s/XXXXXX", outer);
    if (!mkdtemp(inbox) || (geteuid() == 0 && (chmod(inbox, S_ISVTX | 0733) || chmod(outer, 0711))))
        err(EXIT_TROUBLE, "cannot make a directory in %s", outer);
    free(outer);
    return inbox;
}

char *inbox_pattern(const char *inbox) { return formatted("%s/%%p" SUFFIX, inbox); }

static bool is_snapshot(const char *name, pid_t *pid) {
    uint64_t number = 0;
    if (!text_read_number(&name, 10, &number) || number > INT_MAX) return false;
    *pid = (pid_t)number;
    return strcmp(name, SUFFIX) == 0 || strcmp(name, SUFFIX TALLY_SUFFIX) == 0;
}

static int by_number(const void *first, const void *second) {
    return ORDER(*(const pid_t *)first, *(const pid_t *)second);
}

pid_t *inbox_list(const char *inbox, size_t *count) {
    pid_t *pids = NULL, pid = 0;
    *count = 0;
    DIR *directory = opendir(inbox);
    if (!directory) return NULL;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (is_snapshot(entry->d_name, &pid)) APPEND(pids, *count, pid);
    closedir(directory);
    if (pids) qsort(pids, *count, sizeof *pids, by_number);
    size_t listed = *count;
    *count = 0;
    for (size_t i = 0; i < listed; i++)
        if (!*count || pids[i] != pids[*count - 1]) pids[(*count)++] = pids[i];
    return pids;
}

/* Another user may have made it. */
static int open_left(const char *path) {
    return open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

/* A process holds a lock on its tally for as long as it runs. */
static bool is_locked(int file) {
    struct flock lock = {.l_type = F_RDLCK};
    return file >= 0 && fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool inbox_take(const char *inbox, pid_t pid, bool has_ended, struct bytes *snapshot) {
    char *path = formatted("%s/%d" SUFFIX, inbox, pid), *tally = formatted("%s" TALLY_SUFFIX, path);
    *snapshot = (struct bytes){0};
    /* In this order, a process that ends meanwhile is found one way or the other. */
    int file = open_left(tally), whole = open_left(path);
    bool is_running = whole < 0 && !has_ended && is_locked(file);
    bool complete =
        !is_running && (whole >= 0 || file >= 0) && bytes_read(snapshot, whole >= 0 ? whole : file);
    if (!complete && !is_running) warn("cannot read %s", path);
    if (file >= 0) close(file);
    if (whole >= 0) close(whole);
    if (!is_running) {
        unlink(path);
        unlink(tally);
    }
    free(path);
    free(tally);
    return complete;
}

void inbox_remove(const char *inbox) {
    DIR *directory = opendir(inbox);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        unlinkat(dirfd(directory), entry->d_name, 0);
    if (directory) closedir(directory);
    rmdir(inbox);
    char *copy = formatted("%s", inbox);
    rmdir(dirname(copy));
    free(copy);
}

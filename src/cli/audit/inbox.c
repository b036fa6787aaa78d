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
#include "cli/findings/overlay.h"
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

/* Another user may have put a link in its place. */
int inbox_open_tally(const char *inbox, pid_t pid) {
    char *path = formatted("%s/%d" SUFFIX TALLY_SUFFIX, inbox, pid);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    free(path);
    struct stat status;
    if (file < 0 || (!fstat(file, &status) && S_ISREG(status.st_mode) && status.st_nlink == 1))
        return file;
    close(file);
    return -1;
}

/* A process holds a lock on its tally for as long as it runs. */
static bool is_locked(int file) {
    struct flock lock = {.l_type = F_RDLCK};
    return file >= 0 && fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool read_left(int file, const char *path, struct bytes *bytes) {
    if (file < 0) return false;
    bool is_read = bytes_read(bytes, file);
    if (!is_read) warn("cannot read %s", path);
    return is_read;
}

bool inbox_take(const char *inbox, pid_t pid, struct ending ending, struct bytes *snapshot) {
    char *path = formatted("%s/%d" SUFFIX, inbox, pid), *tally = formatted("%s" TALLY_SUFFIX, path);
    struct bytes last = {0};
    *snapshot = (struct bytes){0};
    /* In this order, a process that ends meanwhile is found one way or the other. */
    int file = open_left(tally);
    bool is_child = ending.cause == CAUSE_UNSEEN, is_running = is_child && is_locked(file);
    int whole = open_left(path);
    if (file < 0 && whole < 0) warn("cannot read %s", path);
    bool is_taken = read_left(whole, path, snapshot);
    bool is_early = is_taken && file >= 0 && overlay_is_early(*snapshot);
    if (is_taken && !is_early) {
        is_running = false;
    } else if (is_running) {
        is_taken = false;
    } else if (read_left(file, tally, &last)) {
        is_taken = !is_child || !tally_has_executed(last);
        tally_replace(&last, ending);
        if (is_early) overlay_add(&last, *snapshot);
        struct bytes early = *snapshot;
        *snapshot = last;
        last = early;
    }
    if (file >= 0) close(file);
    if (whole >= 0) close(whole);
    if (!is_running) {
        unlink(path);
        unlink(tally);
    }
    free(last.data);
    free(path);
    free(tally);
    return is_taken;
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

#include "audit/snapshot_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/text.h"
#include "os/call.h"
#include "os/file.h"
#include "os/process.h"

static const char default_name[] = "tenure.%p.snapshot";

static const char *pattern;
static BULKY char directory[PATH_MAX];
static BULKY char wanted[2 * PATH_MAX], temporary[2 * PATH_MAX];

void snapshot_file_prepare(const char *name) {
    pattern = *name ? name : default_name;
    if (*pattern != '/') os_call(getcwd, directory, sizeof directory);
}

static int write_all(long descriptor, const char *bytes, size_t length) {
    /* Going over this limit would raise a signal, and change how the program ends. */
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    os_call(getrlimit, RLIMIT_FSIZE, &limit);
    if (length > limit.rlim_cur) return EFBIG;
    for (long written; length; bytes += written, length -= (size_t)written)
        if ((written = os_call(write, descriptor, bytes, length)) <= 0)
            return written ? (int)-written : EIO;
    return 0;
}

static int write_temporary(const void *bytes, size_t length) {
    text_format(temporary, sizeof temporary, "%s.tmp%zu", wanted, os_random());
    long descriptor =
        os_call(openat, AT_FDCWD, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0) return (int)-descriptor;
    os_call(fchmod, descriptor, 0600); /* whatever the umask */
    int error = write_all(descriptor, bytes, length), closing = (int)-os_call(close, descriptor);
    if (error || closing) os_call(unlinkat, AT_FDCWD, temporary, 0);
    return error ? error : closing;
}

static bool may_be_replaced(const char *path) {
    struct stat status = {0};
    return os_call(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
           S_ISREG(status.st_mode);
}

int snapshot_file_write(const void *bytes, size_t length, bool is_forked, const char **path,
                        bool *is_misplaced) {
    *path = NULL;
    *is_misplaced = false;
    if (!strcmp(pattern, "/dev/null")) return 0;
    size_t end = os_file_expand_name(wanted, sizeof wanted, directory, pattern);
    if (is_forked && !strstr(pattern, "%p"))
        text_format(wanted + end, sizeof wanted - end, ".%d", os_process_id());
    *path = wanted;
    int error = write_temporary(bytes, length);
    if (error && pattern == default_name) {
        os_file_expand_name(wanted, sizeof wanted, "/tmp", pattern);
        error = write_temporary(bytes, length);
    }
    if (error) return error;
    *is_misplaced =
        !may_be_replaced(wanted) || os_call(renameat, AT_FDCWD, temporary, AT_FDCWD, wanted) != 0;
    if (*is_misplaced) *path = temporary;
    return 0;
}

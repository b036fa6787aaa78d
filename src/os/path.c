#include "os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/text.h"
#include "os/call.h"
#include "os/file.h"
#include "os/process.h"

void os_working_directory(char *path) {
    if (os_call(getcwd, path, PATH_MAX) < 0) *path = '\0';
}

size_t os_path_expand(char *path, size_t capacity, const char *directory, const char *name) {
    size_t length = text_format(path, capacity, "%s%s", directory, *directory ? "/" : "");
    for (const char *at = name; *at; at++) {
        if (at[0] == '%' && at[1] == 'p')
            length += text_format(path + length, capacity - length, "%d", os_process_id()), at++;
        else
            length += text_format(path + length, capacity - length, "%.*s", 1, at);
    }
    return length;
}

bool os_size_is_allowed(size_t bytes) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    os_call(getrlimit, RLIMIT_FSIZE, &limit);
    return bytes <= limit.rlim_cur;
}

int os_write_whole(long descriptor, const char *bytes, size_t length) {
    if (!os_size_is_allowed(length)) return EFBIG;
    for (long written; length; bytes += written, length -= (size_t)written)
        if ((written = os_call(write, descriptor, bytes, length)) <= 0)
            return written ? (int)-written : EIO;
    return 0;
}

long os_path_open_new(const char *path) {
    long descriptor = OS_OPEN_UNSEEN(
        os_call(openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (descriptor >= 0) os_call(fchmod, descriptor, 0600); /* whatever the umask */
    return descriptor;
}

int os_path_create(const char *path, const void *bytes, size_t length) {
    long descriptor = os_path_open_new(path);
    if (descriptor < 0) return (int)-descriptor;
    int error = os_write_whole(descriptor, bytes, length),
        closing = (int)-os_call(close, descriptor);
    if (error || closing) os_call(unlinkat, AT_FDCWD, path, 0);
    return error ? error : closing;
}

bool os_path_replace(const char *from, const char *to) {
    struct stat status = {0};
    bool exists = os_call(newfstatat, AT_FDCWD, to, &status, AT_SYMLINK_NOFOLLOW) == 0;
    return (!exists || S_ISREG(status.st_mode)) &&
           os_call(renameat, AT_FDCWD, from, AT_FDCWD, to) == 0;
}

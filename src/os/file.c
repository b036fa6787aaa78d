#include "os/file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/call.h"

/* Ours lie just under this number: a higher one would enlarge the table that fork copies. */
enum { CEILING = 1024, SPREAD = 8 };

int os_file_keep_copy(struct kept_file *file, int descriptor) {
    struct rlimit limit = {CEILING, CEILING};
    os_call(getrlimit, RLIMIT_NOFILE, &limit);
    size_t lowest = excess_over(min_size(limit.rlim_cur, CEILING), SPREAD);
    long copy = os_call(fcntl, descriptor, F_DUPFD_CLOEXEC, max_size(lowest, STDERR_FILENO + 1));
    if (copy < 0) copy = os_call(fcntl, descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    struct stat status = {0};
    *file = (struct kept_file){0};
    if (copy < 0) return -1;
    os_call(fstat, copy, &status);
    *file = (struct kept_file){(int)copy, status.st_dev, status.st_ino};
    return file->descriptor;
}

int os_file_keep(struct kept_file *file, long descriptor) {
    if (descriptor < 0) return -1;
    int copy = os_file_keep_copy(file, (int)descriptor);
    os_call(close, descriptor);
    return copy;
}

int os_file_descriptor(struct kept_file *file) {
    struct stat status = {0};
    if (file->descriptor && os_call(fstat, file->descriptor, &status) == 0 &&
        status.st_dev == file->device && status.st_ino == file->inode)
        return file->descriptor;
    file->descriptor = 0;
    return -1;
}

void os_file_close(struct kept_file *file) {
    if (os_file_descriptor(file) >= 0) os_call(close, file->descriptor);
    file->descriptor = 0;
}

#include "os/file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "os/call.h"
#include "os/critical.h"
#include "os/process.h"

/* Ours lie close to this number: a much higher one would enlarge the table that fork copies. */
enum { CEILING = 1024, SPREAD = 8 };

static struct kept {
    int descriptor; /* 0 if it is closed */
    uint64_t device, inode;
} kept[KEPT_COUNT];

bool os_file_recognise(enum kept_file file, int descriptor) {
    struct stat status = {0};
    bool is_known = os_call(fstat, descriptor, &status) == 0;
    kept[file] = (struct kept){is_known ? descriptor : 0, status.st_dev, status.st_ino};
    return is_known;
}

/* Past the limit a descriptor takes none of the program's, and a loop over all numbers misses it.
 * The limit is lifted for a moment, so there must be no other thread to notice. */
static long copy_past_limit(int descriptor, const struct rlimit *limit) {
    struct rlimit lifted = {CEILING + SPREAD, limit->rlim_max};
    if (limit->rlim_cur > CEILING || lifted.rlim_cur > lifted.rlim_max ||
        os_thread_count(-1) != 1 || os_call(prlimit64, 0, RLIMIT_NOFILE, &lifted, NULL) != 0)
        return -1;
    long copy = os_call(fcntl, descriptor, F_DUPFD_CLOEXEC, CEILING);
    os_call(prlimit64, 0, RLIMIT_NOFILE, limit, NULL);
    return copy;
}

static struct rlimit descriptor_limit(void) {
    struct rlimit limit = {CEILING, CEILING};
    os_call(getrlimit, RLIMIT_NOFILE, &limit);
    return limit;
}

static int lowest_under(size_t limit) {
    return (int)max_size(excess_over(min_size(limit, CEILING), SPREAD), STDERR_FILENO + 1);
}

bool os_file_hold_others(void) {
    return os_thread.hold_others && !os_thread.has_stopped_world && os_thread_count(-1) != 1 &&
           os_thread.hold_others(true);
}

long os_file_put_away(long descriptor, bool is_held) {
    if (!is_held) return descriptor;
    long copy =
        os_call(fcntl, descriptor, F_DUPFD_CLOEXEC, lowest_under(descriptor_limit().rlim_cur));
    if (copy >= 0) os_call(close, descriptor);
    os_thread.hold_others(false);
    return copy < 0 ? descriptor : copy;
}

int os_file_keep_copy(enum kept_file file, int descriptor) {
    struct rlimit limit = descriptor_limit();
    long copy = copy_past_limit(descriptor, &limit);
    if (copy < 0) copy = os_call(fcntl, descriptor, F_DUPFD_CLOEXEC, lowest_under(limit.rlim_cur));
    if (copy < 0) copy = os_call(fcntl, descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    kept[file].descriptor = 0;
    if (copy < 0) return -1;
    if (os_file_recognise(file, (int)copy)) return kept[file].descriptor;
    os_call(close, copy);
    return -1;
}

int os_file_keep(enum kept_file file, long descriptor) {
    if (descriptor < 0) return -1;
    int copy = os_file_keep_copy(file, (int)descriptor);
    os_call(close, descriptor);
    return copy;
}

int os_file_peek(enum kept_file file) {
    struct stat status = {0};
    if (kept[file].descriptor && os_call(fstat, kept[file].descriptor, &status) == 0 &&
        status.st_dev == kept[file].device && status.st_ino == kept[file].inode)
        return kept[file].descriptor;
    return -1;
}

int os_file_descriptor(enum kept_file file) {
    int descriptor = os_file_peek(file);
    if (descriptor < 0) kept[file].descriptor = 0;
    return descriptor;
}

int os_file_number(enum kept_file file) { return kept[file].descriptor; }

void os_file_close(enum kept_file file) {
    if (os_file_descriptor(file) >= 0) os_call(close, kept[file].descriptor);
    kept[file].descriptor = 0;
}

int os_file_inherit(enum kept_file file, bool (*is_wanted)(int descriptor)) {
    const int starts[] = {CEILING, lowest_under(CEILING),
                          lowest_under(descriptor_limit().rlim_cur)};
    for (size_t index = 0; index < COUNT_OF(starts) * SPREAD; index++) {
        int descriptor = starts[index / SPREAD] + (int)(index % SPREAD);
        if (os_call(fcntl, descriptor, F_GETFD) != 0 || !is_wanted(descriptor)) continue;
        os_call(fcntl, descriptor, F_SETFD, FD_CLOEXEC);
        return os_file_recognise(file, descriptor) ? descriptor : -1;
    }
    return -1;
}

void os_file_link(char link[OS_FILE_LINK_BYTES], int descriptor) {
    text_format(link, OS_FILE_LINK_BYTES, "/proc/thread-self/fd/%d", descriptor);
}

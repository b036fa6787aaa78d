#include "os/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "os/call.h"
#include "os/file.h"
#include "os/proc.h"

/* Descriptors from this number up are first polled in bulk, which is far quicker for thousands of
 * idle connections. The low ones are not: polling a few kinds of file consumes an event. */
enum { FIRST_POLLED = 64, POLL_BATCH = 1024 };

static const char *pass(const char *(*visit)(int descriptor), int descriptor) {
    return visit ? visit(descriptor) : NULL;
}

static bool is_only_a_path(int descriptor) {
    long flags = os_call(fcntl, descriptor, F_GETFL);
    return flags >= 0 && flags & O_PATH;
}

static const char *visit_by_name(int descriptor, bool is_device,
                                 struct descriptor_visitor *visitor) {
    char name[256];
    long length = os_proc_descriptor_name(descriptor, name, sizeof name);
    if (length < 0 && length != -ENAMETOOLONG) return "cannot read /proc/self/fd";
    if (!is_device && !text_starts_with(name, "anon_inode:")) return NULL;
    switch (os_kind_of_descriptor(name)) {
    case KIND_EPOLL:
        return pass(visitor->epoll, descriptor);
    case KIND_COUNTER:
        return pass(visitor->counter, descriptor);
    case KIND_USERFAULTS:
        visitor->facts.has_userfaults |= descriptor != os_file_number(KEPT_TRACKER);
        return NULL;
    case KIND_HARMLESS:
        return NULL;
    default:
        return is_only_a_path(descriptor) ? NULL : os_unseen_kind(name);
    }
}

/* A file in trouble, or one that a security module does not let us ask about. */
static const char *visit_untyped(int descriptor, struct descriptor_visitor *visitor) {
    int type;
    if (os_call(fcntl, descriptor, F_GETPIPE_SZ) >= 0) return pass(visitor->pipe, descriptor);
    long result =
        os_call(getsockopt, descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    if (result == 0) return pass(visitor->socket, descriptor);
    if (result == -EBADF) return NULL;
    return result == -ENOTSOCK ? visit_by_name(descriptor, false, visitor)
                               : "cannot tell what a descriptor is";
}

static const char *visit_descriptor(int descriptor, struct descriptor_visitor *visitor) {
    /* Without the flag this could wait for a file system that a stopped thread serves. */
    struct statx status;
    status.stx_mode = 0;
    long result =
        os_call(statx, descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status);
    if (result == -ENOSYS || result == -EPERM) return "statx is not allowed";
    if (result == -ENOMEM) return "no memory to examine a descriptor";
    if (result == -EBADF) return NULL;
    if (result < 0) return visit_untyped(descriptor, visitor);
    switch (status.stx_mode & S_IFMT) {
    case S_IFIFO:
        return pass(visitor->pipe, descriptor);
    case S_IFSOCK:
        visitor->facts.has_sockets |= descriptor > STDERR_FILENO;
        return pass(visitor->socket, descriptor);
    case S_IFCHR:
        if (os_kind_of_device(status.stx_rdev_major, status.stx_rdev_minor) == KIND_HARMLESS)
            return NULL;
        return visit_by_name(descriptor, true, visitor);
    case S_IFREG: /* Some kernels give this type to descriptors that have no file. */
        return status.stx_dev_major || status.stx_size ? NULL
                                                       : visit_by_name(descriptor, false, visitor);
    case S_IFDIR:
    case S_IFLNK:
    case S_IFBLK:
        return NULL;
    default:
        return visit_by_name(descriptor, false, visitor);
    }
}

/* Writable and not readable, like many a device. But only sockets and terminals answer this. */
static bool is_idle_connection(const struct pollfd *polled) {
    int unsent = 1;
    return polled->revents == POLLOUT && os_call(ioctl, polled->fd, TIOCOUTQ, &unsent) == 0 &&
           !unsent;
}

static const char *visit_polled(size_t first, size_t count, struct descriptor_visitor *visitor) {
    struct pollfd batch[POLL_BATCH];
    for (size_t index = 0; index < count; index++)
        batch[index] = (struct pollfd){(int)(first + index), POLLIN | POLLOUT, 0};
    if (os_call(poll, batch, count, 0) < 0) return "cannot poll the descriptors";
    for (size_t index = 0; index < count; index++) {
        if (batch[index].revents == POLLNVAL) continue;
        visitor->facts.count++;
        if (is_idle_connection(&batch[index])) continue;
        const char *failure = visit_descriptor(batch[index].fd, visitor);
        if (failure) return failure;
    }
    return NULL;
}

const char *os_descriptors_visit(struct descriptor_visitor *visitor) {
    const char *status = os_proc_read("status", NULL), *failure = NULL;
    uint64_t table_size;
    if (!status) return "cannot read /proc/self/status";
    if (!text_read_field(&status, "\nFDSize:", 10, &table_size) || !table_size)
        return "/proc/self/status has no FDSize";
    for (int descriptor = 0; descriptor < FIRST_POLLED && !failure; descriptor++)
        failure = visit_descriptor(descriptor, visitor);

    struct rlimit limit = {POLL_BATCH, POLL_BATCH}; /* poll takes no more than this at once */
    os_call(getrlimit, RLIMIT_NOFILE, &limit);
    size_t step = clamp_size(limit.rlim_cur, 1, POLL_BATCH);
    for (size_t first = FIRST_POLLED; first < table_size && !failure; first += step)
        failure = visit_polled(first, min_size(step, table_size - first), visitor);
    return failure;
}

#include "os/kernel_held.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "base/text.h"
#include "os/call.h"
#include "os/in_flight.h"
#include "os/proc.h"

/* Descriptors from this number up are first polled in bulk, which is far quicker for thousands of
 * idle connections. The low ones are not: polling a few kinds of file consumes an event. */
enum { FIRST_POLLED = 64, POLL_BATCH = 1024 };

/* Timer IDs count up from 0. This many are tried where the kernel cannot list them. */
enum { PROBED_TIMERS = 256 };

static const char *visit_fields(int descriptor, const char *label, os_value_visitor *visit) {
    char name[32];
    text_format(name, sizeof name, "fdinfo/%d", descriptor);
    const char *text = os_proc_read(name, NULL);
    if (!text) return "cannot read /proc/self/fdinfo";
    for (uint64_t value; text_read_field(&text, label, 16, &value);) visit(value);
    return NULL;
}

static const char *visit_anonymous(int descriptor, struct kernel_visitor *visitor) {
    char target[32];
    long length = os_proc_descriptor_name(descriptor, target, sizeof target);
    if (length < 0 && length != -ENAMETOOLONG) return "cannot read /proc/self/fd";
    if (!strcmp(target, "anon_inode:[io_uring]")) return "io_uring may hold pointers";
    if (!strcmp(target, "anon_inode:[eventfd]"))
        return visit_fields(descriptor, "eventfd-count:", visitor->value);
    if (!strcmp(target, "anon_inode:[eventpoll]") && visitor->epoll_value)
        return visit_fields(descriptor, "data:", visitor->epoll_value);
    return NULL;
}

static const char *visit_descriptor(int descriptor, struct kernel_visitor *visitor) {
    /* Without the flag this could wait for a file system that a stopped thread serves. */
    struct statx status;
    status.stx_mode = 0;
    long result =
        os_call(statx, descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status);
    if (result == -ENOSYS || result == -EPERM) return "statx is not allowed";
    if (result == -ENOMEM) return "no memory to examine a descriptor";
    if (result < 0) return NULL; /* It is closed, or on a file system that is in trouble. */
    switch (status.stx_mode & S_IFMT) {
    case S_IFIFO:
        return os_peek_pipe(descriptor, &visitor->data) ? NULL : "cannot look into a pipe";
    case S_IFSOCK:
        return os_peek_socket(descriptor, &visitor->data) ? NULL : "cannot look into a socket";
    case S_IFREG:
        return status.stx_dev_major || status.stx_size ? NULL
                                                       : visit_anonymous(descriptor, visitor);
    case 0:
        return visit_anonymous(descriptor, visitor);
    default:
        return NULL;
    }
}

/* An idle connection is writable and not readable. An epoll instance is never writable. */
static const char *visit_polled(size_t first, size_t count, struct kernel_visitor *visitor) {
    struct pollfd batch[POLL_BATCH];
    for (size_t index = 0; index < count; index++)
        batch[index] = (struct pollfd){(int)(first + index), POLLIN | POLLOUT, 0};
    if (os_call(poll, batch, count, 0) < 0) return "cannot poll the descriptors";
    for (size_t index = 0; index < count; index++) {
        if (batch[index].revents == POLLOUT || batch[index].revents == POLLNVAL) continue;
        const char *failure = visit_descriptor(batch[index].fd, visitor);
        if (failure) return failure;
    }
    return NULL;
}

static const char *visit_descriptors(struct kernel_visitor *visitor) {
    const char *status = os_proc_read("status", NULL), *failure = NULL;
    uint64_t table_size;
    if (!status || !text_read_field(&status, "\nFDSize:", 10, &table_size))
        return "cannot read /proc/self/status";
    for (int descriptor = 0; descriptor < FIRST_POLLED && !failure; descriptor++)
        failure = visit_descriptor(descriptor, visitor);

    struct rlimit limit = {POLL_BATCH, POLL_BATCH}; /* poll takes no more than this at once */
    os_call(getrlimit, RLIMIT_NOFILE, &limit);
    size_t step = clamp_size(limit.rlim_cur, 1, POLL_BATCH);
    for (size_t first = FIRST_POLLED; first < table_size && !failure; first += step)
        failure = visit_polled(first, min_size(step, table_size - first), visitor);
    return failure;
}

static const char *visit_timers(struct kernel_visitor *visitor) {
    int error;
    const char *text = os_proc_read("../../timers", &error);
    for (int timer = 0; !text && timer < PROBED_TIMERS; timer++)
        if (error != ENOENT || os_call(timer_gettime, timer, &(struct itimerspec){0}) == 0)
            return "cannot read /proc/self/timers";
    /* Each has a line such as "signal: 34/00007f0012345678". */
    for (uint64_t value; text && text_read_field(&text, "signal:", 10, &value);)
        if (text_read_field(&text, "/", 16, &value)) visitor->value(value);
    return NULL;
}

const char *os_kernel_visit(struct kernel_visitor *visitor) {
    const char *failure = visit_descriptors(visitor);
    return failure ? failure : visit_timers(visitor);
}

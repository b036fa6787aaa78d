#include "os/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <termios.h>

#include "base/text.h"
#include "os/call.h"
#include "os/clock.h"

enum { BACKLOG = 16, OWN_FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK };

long os_poll(struct pollfd *watched, size_t count, struct timespec *left,
             const os_signal_set *mask) {
    return os_call(ppoll, watched, count, left, mask, sizeof *mask);
}

static bool await(int descriptor, short event, uint64_t patience) {
    struct timespec left = os_timespec(patience);
    long result;
    do result = os_poll(&(struct pollfd){descriptor, event, 0}, 1, &left, NULL);
    while (result == -EINTR);
    return result > 0;
}

int os_socket_listen(const char *name) {
    int descriptor = os_file_keep(KEPT_LISTENER, os_call(socket, AF_UNIX, SOCK_STREAM | OWN_FLAGS));
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = offsetof(struct sockaddr_un, sun_path) + 1 +
                    text_format(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    if (os_call(bind, descriptor, &address, length) == 0 &&
        os_call(listen, descriptor, BACKLOG) == 0)
        return descriptor;
    os_file_close(KEPT_LISTENER);
    return -1;
}

/* accept holds the lowest free number even when it fails, and the program may be counting on that
 * number. */
enum os_accept_result os_socket_accept(int listener) {
    if (!await(listener, POLLIN, 0)) return OS_NOBODY_WAITS;
    long accepted = os_call(accept4, listener, NULL, NULL, OWN_FLAGS);
    return os_file_keep(KEPT_CLIENT, accepted) < 0 ? OS_NOT_ACCEPTED : OS_ACCEPTED;
}

static void read_option(int descriptor, int option, void *value, socklen_t size) {
    os_call(getsockopt, descriptor, SOL_SOCKET, option, value, &size);
}

/* A process whose IDs differ has privileges that neither user has alone. */
bool os_client_is_trusted(void) {
    struct ucred peer = {.uid = (uid_t)-1};
    read_option(os_file_descriptor(KEPT_CLIENT), SO_PEERCRED, &peer, sizeof peer);
    return peer.uid == 0 || (peer.uid == os_call(getuid) && peer.uid == os_call(geteuid));
}

/* The descriptor is checked at each step, since the program may close it meanwhile. */
bool os_client_transfer(char *bytes, size_t length, short direction, uint64_t patience) {
    while (length) {
        if (!await(os_file_descriptor(KEPT_CLIENT), direction, patience)) return false;
        int descriptor = os_file_descriptor(KEPT_CLIENT);
        long count = direction == POLLOUT ? os_call(sendto, descriptor, bytes, length, MSG_NOSIGNAL)
                                          : os_call(recvfrom, descriptor, bytes, length);
        if (count <= 0) return false;
        bytes += count;
        length -= (size_t)count;
    }
    return true;
}

int os_socket_option(int descriptor, int option) {
    int value = -1;
    read_option(descriptor, option, &value, sizeof value);
    return value;
}

uint64_t os_socket_timeout(int descriptor, int option) {
    struct timeval timeout = {0};
    read_option(descriptor, option, &timeout, sizeof timeout);
    return os_nanoseconds(&(struct timespec){timeout.tv_sec, timeout.tv_usec * (long)MICROSECOND});
}

bool os_socket_clear_interruption(int descriptor) {
    enum { TO_RESTART = 512 };
    int error = os_socket_option(descriptor, SO_ERROR);
    return !error || error == EINTR || error == TO_RESTART;
}

bool os_is_pipe(int descriptor) { return os_call(fcntl, descriptor, F_GETPIPE_SZ) >= 0; }

bool os_is_blocking(int descriptor) {
    long flags = os_call(fcntl, descriptor, F_GETFL);
    return flags >= 0 && !(flags & O_NONBLOCK);
}

bool os_is_terminal(int descriptor) {
    return os_call(ioctl, descriptor, TCGETS, &(struct termios){0}) == 0;
}

bool os_is_endless(int descriptor) {
    enum { MEMORY_DEVICES = 1, KERNEL_LOG = 11 };
    struct stat status = {0};
    return os_call(fstat, descriptor, &status) == 0 && S_ISCHR(status.st_mode) &&
           major(status.st_rdev) == MEMORY_DEVICES && minor(status.st_rdev) != KERNEL_LOG;
}

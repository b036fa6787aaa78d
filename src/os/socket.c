#include "os/socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>

#include "os/call.h"
#include "os/clock.h"

bool os_is_readable(int descriptor) {
    return os_call(poll, &((struct pollfd){descriptor, POLLIN, 0}), 1, 0) != 0;
}

static void read_option(int descriptor, int option, void *value, socklen_t size) {
    os_call(getsockopt, descriptor, SOL_SOCKET, option, value, &size);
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

#include "os/porter.h"

#include "os/call.h"
#include "os/process.h"

static struct sockaddr_un address;
static uid_t first_user;

void os_porter_prepare(void) {
    const char *name = os_environment_value(PORTER_VARIABLE "=");
    if (name) address = porter_address(name);
    first_user = (uid_t)os_call(geteuid);
}

/* Once the porter has gone anybody may take its name, and the tally's file must be trusted. */
static bool reach(long line) {
    const struct timeval patience = {2, 0};
    struct ucred peer = {.uid = (uid_t)-1};
    return os_call(setsockopt, line, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
           os_call(setsockopt, line, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
           os_call(connect, line, &address, sizeof address) == 0 &&
           os_call(getsockopt, line, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ==
               0 &&
           (peer.uid == 0 || peer.uid == first_user);
}

long os_porter_ask(enum porter_item item) {
    long line = address.sun_family ? os_call(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    if (line < 0) return -1;
    char byte = (char)item;
    struct porter_parcel parcel = {.descriptor = -1};
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &parcel,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    if (reach(line) && os_call(sendto, line, &byte, 1, MSG_NOSIGNAL) == 1)
        while (os_call(recvmsg, line, &message, MSG_CMSG_CLOEXEC) == -EINTR) continue;
    os_call(close, line);
    return parcel.descriptor;
}

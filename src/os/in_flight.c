#include "os/in_flight.h"

#include <errno.h>
#include <fcntl.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/socket.h>

#include "os/area.h"
#include "os/call.h"
#include "os/socket.h"

/* One read of this size takes any datagram that default limits allow. A longer one takes several.
 */
#define READ_BYTES (32 * KIB)

/* Another process could refill a queue as fast as we read it. */
enum { MAX_READS = 1 << 16 };

/* What has been read so far, in AREA_FILE_TEXT. A pointer may straddle two reads. */
static char *room_after(size_t length) {
    char *buffer = os_area_grow(AREA_FILE_TEXT, length + READ_BYTES + CPU_FILTER_STEP);
    return buffer ? buffer + length : NULL;
}

static void show(size_t length, struct range_visitor *visitor) {
    if (!length) return;
    char *buffer = os_area_start(AREA_FILE_TEXT);
    memset(buffer + length, 0, CPU_FILTER_STEP);
    visitor->visit(visitor, (uintptr_t)buffer, (uintptr_t)buffer + length);
}

static int waiting_bytes(int descriptor) {
    int waiting = 0;
    return os_call(ioctl, descriptor, FIONREAD, &waiting) == 0 ? waiting : -1;
}

static bool copy_pipe(int descriptor, const int copy[2], struct range_visitor *visitor) {
    long capacity = os_call(fcntl, descriptor, F_GETPIPE_SZ);
    if (capacity < 0 || os_call(fcntl, copy[1], F_SETPIPE_SZ, capacity) < capacity) return false;
    long copied = os_call(tee, descriptor, copy[1], capacity, SPLICE_F_NONBLOCK);
    if (copied < 0) return copied == -EAGAIN;
    size_t length = 0;
    while (length < (size_t)copied) {
        char *room = room_after(length);
        long count = room ? os_call(read, copy[0], room, READ_BYTES) : -ENOMEM;
        if (count <= 0) return false;
        length += (size_t)count;
    }
    show(length, visitor);
    return true;
}

bool os_peek_pipe(int descriptor, struct range_visitor *visitor) {
    long flags = os_call(fcntl, descriptor, F_GETFL);
    if (flags >= 0 && ((flags & O_ACCMODE) == O_WRONLY || flags & O_PATH)) return true;
    if (waiting_bytes(descriptor) == 0) return true;
    int copy[2] = {-1, -1};
    if (os_call(pipe2, copy, O_CLOEXEC | O_NONBLOCK) != 0) return false;
    bool complete = copy_pipe(descriptor, copy, visitor);
    os_call(close, copy[0]);
    os_call(close, copy[1]);
    return complete;
}

static bool is_known_to_be_remote(int descriptor) {
    union {
        struct sockaddr_storage any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } name = {0};
    socklen_t length = sizeof name;
    long result = os_call(getsockname, descriptor, &name, &length);
    if (result != 0) return result == -EOPNOTSUPP; /* a family that has no addresses */
    if (name.any.ss_family == AF_INET)
        return ntohl(name.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET;
    if (name.any.ss_family == AF_INET6) return !IN6_IS_ADDR_LOOPBACK(&name.v6.sin6_addr);
    return name.any.ss_family != AF_UNIX;
}

static bool set_peek_offset(int descriptor, int offset) {
    return os_call(setsockopt, descriptor, SOL_SOCKET, SO_PEEK_OFF, &offset, sizeof offset) == 0;
}

/* With a peek offset, each peek goes on from where the last ended. */
static bool peek_queue(int descriptor, size_t stream_bytes, struct range_visitor *visitor) {
    size_t length = 0;
    for (int reads = 0; reads < MAX_READS; reads++) {
        char *room = room_after(length);
        if (!room) return false;
        long count = os_call(recvfrom, descriptor, room, READ_BYTES, MSG_PEEK | MSG_DONTWAIT);
        if (count > 0) length += (size_t)count;
        struct pollfd state = {descriptor, POLLRDHUP, 0};
        bool ended = count == 0 && (stream_bytes || os_call(poll, &state, 1, 0) > 0);
        if (count < 0 || ended || (stream_bytes && length >= stream_bytes)) {
            show(length, visitor);
            return count >= 0 || count == -EAGAIN;
        }
    }
    return false;
}

/* A stream gives all that it has to one big enough peek, unless descriptors were sent on it. */
static bool peek_at_once(int descriptor, size_t bytes, struct range_visitor *visitor) {
    if (!bytes || !room_after(bytes)) return false;
    long count = os_call(recvfrom, descriptor, os_area_start(AREA_FILE_TEXT), bytes,
                         MSG_PEEK | MSG_DONTWAIT);
    if (count > 0) show((size_t)count, visitor);
    return count == (long)bytes;
}

bool os_peek_socket(int descriptor, struct range_visitor *visitor) {
    struct pollfd state = {descriptor, POLLIN, 0};
    if (os_call(poll, &state, 1, 0) < 0) return false;
    int waiting = waiting_bytes(descriptor);
    if (waiting <= 0 && !(state.revents & POLLIN)) return true;
    if (is_known_to_be_remote(descriptor) || os_socket_option(descriptor, SO_ACCEPTCONN) > 0)
        return true;
    /* Of a queue of datagrams, `waiting` counts only the first, which may be empty. */
    int type = os_socket_option(descriptor, SO_TYPE);
    if (waiting < 0 || type < 0) return false;
    if (!waiting && (type != SOCK_DGRAM || state.revents & POLLERR)) return true;
    /* A pending error comes before datagrams, and would be lost to the program. */
    if (type != SOCK_STREAM && state.revents & POLLERR) return false;

    size_t stream_bytes = type == SOCK_STREAM ? (size_t)waiting : 0;
    int program_offset = os_socket_option(descriptor, SO_PEEK_OFF);
    /* Other processes may share the socket, so its offset is changed only as a last resort. */
    if (program_offset < 0 && peek_at_once(descriptor, stream_bytes, visitor)) return true;
    if (!set_peek_offset(descriptor, 0)) return false;
    bool complete = peek_queue(descriptor, stream_bytes, visitor);
    set_peek_offset(descriptor, program_offset);
    return complete;
}

bool os_queue_is_empty(int queue, bool is_system_v) {
    struct mq_attr attributes = {0};
    struct msqid_ds status = {0};
    if (!is_system_v)
        return os_call(mq_getsetattr, queue, NULL, &attributes) == 0 && !attributes.mq_curmsgs;
    long result = os_call(msgctl, queue, IPC_STAT, &status);
    return result == -EINVAL || result == -EIDRM || (result == 0 && !status.msg_qnum);
}

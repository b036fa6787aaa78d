#include "os/in_flight.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <mqueue.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/socket.h>

#include "base/text.h"
#include "os/area.h"
#include "os/call.h"
#include "os/kinds.h"
#include "os/own_ports.h"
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

const char *os_peek_pipe(int descriptor, struct range_visitor *visitor) {
    long flags = os_call(fcntl, descriptor, F_GETFL);
    if (flags >= 0 && ((flags & O_ACCMODE) == O_WRONLY || flags & O_PATH)) return NULL;
    if (waiting_bytes(descriptor) == 0) return NULL;
    int copy[2] = {-1, -1};
    bool complete = os_call(pipe2, copy, O_CLOEXEC | O_NONBLOCK) == 0;
    if (complete) {
        complete = copy_pipe(descriptor, copy, visitor);
        os_call(close, copy[0]);
        os_call(close, copy[1]);
    }
    return complete ? NULL : "cannot look into a pipe";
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

static bool peek_received(int descriptor, int type, int waiting, const struct pollfd *state,
                          struct range_visitor *visitor) {
    /* Of a queue of datagrams, `waiting` counts only the first, which may be empty. */
    if (waiting < 0) return false;
    if (!waiting && (type != SOCK_DGRAM || state->revents & POLLERR)) return true;
    /* A pending error comes before datagrams, and would be lost to the program. */
    if (type != SOCK_STREAM && state->revents & POLLERR) return false;

    size_t stream_bytes = type == SOCK_STREAM ? (size_t)waiting : 0;
    int program_offset = os_socket_option(descriptor, SO_PEEK_OFF);
    /* Other processes may share the socket, so its offset is changed only as a last resort. */
    if (program_offset < 0 && peek_at_once(descriptor, stream_bytes, visitor)) return true;
    if (!set_peek_offset(descriptor, 0)) return false;
    bool complete = peek_queue(descriptor, stream_bytes, visitor);
    set_peek_offset(descriptor, program_offset);
    return complete;
}

static const char *unknown_family(int family) {
    char name[32];
    text_format(name, sizeof name, "a socket of family %d", family);
    return os_unseen(name, "may hold pointers");
}

/* Neither a send queue nor a connection that awaits accept can be read. They matter only if the
 * process is talking to itself. */
const char *os_peek_socket(int descriptor, struct range_visitor *visitor) {
    static const char cannot_look[] = "cannot look into a socket";
    struct pollfd state = {descriptor, POLLIN, 0};
    if (os_call(poll, &state, 1, 0) < 0) return cannot_look;
    if (state.revents & POLLNVAL) return NULL; /* It is only a path. */
    int waiting = waiting_bytes(descriptor), unsent = 0;
    bool has_received = waiting > 0 || state.revents & POLLIN;
    long asked = os_call(ioctl, descriptor, SIOCOUTQ, &unsent);
    if (asked == -EPERM) unsent = 1; /* A filter forbids the question. */
    if (!has_received && asked == 0 && !unsent) return NULL;

    int family = os_socket_option(descriptor, SO_DOMAIN);
    int type = os_socket_option(descriptor, SO_TYPE);
    if (family < 0 || type < 0) return cannot_look;
    enum kind kind = os_kind_of_socket(family);
    if (kind == KIND_UNKNOWN) return has_received || unsent ? unknown_family(family) : NULL;
    if (kind == KIND_HARMLESS || type == SOCK_RAW) return NULL;

    union socket_name own = {0}, peer = {0};
    if (os_call(getsockname, descriptor, &own, &(socklen_t){sizeof own}) != 0) return cannot_look;
    long named = kind == KIND_INTERNET_SOCKET
                     ? os_call(getpeername, descriptor, &peer, &(socklen_t){sizeof peer})
                     : -ENOTCONN;
    if (named == -EPERM) return cannot_look;
    bool is_connected = named == 0;
    if (is_connected && os_peer_is_remote(&own, &peer)) return NULL;
    if (!is_connected && os_socket_option(descriptor, SO_ACCEPTCONN) > 0)
        return has_received && os_port_was_connected_to(&own)
                   ? os_unseen_for_now("a connection that is not accepted yet may hold pointers")
                   : NULL;
    if (is_connected && unsent &&
        (os_port_was_connected_to(&own) || os_port_was_listened_at(&peer)) &&
        (os_call(ioctl, descriptor, SIOCOUTQNSD, &unsent) != 0 || unsent))
        return os_unseen_for_now("a socket's send queue may hold pointers");
    return !has_received || peek_received(descriptor, type, waiting, &state, visitor)
               ? NULL
               : os_unseen_for_now(cannot_look);
}

bool os_queue_is_empty(int queue, bool is_system_v) {
    struct mq_attr attributes = {0};
    struct msqid_ds status = {0};
    if (!is_system_v)
        return os_call(mq_getsetattr, queue, NULL, &attributes) == 0 && !attributes.mq_curmsgs;
    long result = os_call(msgctl, queue, IPC_STAT, &status);
    return result == -EINVAL || result == -EIDRM || (result == 0 && !status.msg_qnum);
}

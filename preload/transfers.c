/* Transfers. The kernel restarts these after a stop, except on a socket that has a timeout, where
 * they fail with EINTR, and once some bytes have gone, when they return a short count. */
#include "os/own_ports.h"
#include "wait.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "os/filter.h"
#include "os/socket.h"
#include "os/terminal.h"

enum kind { READING, RECEIVING, WRITING, SENDING };

struct transfer {
    int descriptor;
    enum kind kind;
    int flags;
    struct wait *wait;
};

#define TRANSFER(name, descriptor, kind, flags) \
    WAIT(wait, true);                           \
    struct transfer name = {descriptor, kind, flags, &wait}

/* As ppoll, or `if_forbidden` if the program's filter does not allow that. */
static int await_event(int descriptor, short event, uint64_t nanoseconds, int if_forbidden) {
    struct pollfd polled = {descriptor, event, 0};
    struct timespec time = os_timespec(nanoseconds);
    if (os_filter_verdict(SYS_ppoll, (long)&polled, 1, (long)&time, 0, 0, 0) != OS_ALLOWED)
        return if_forbidden;
    return ppoll(&polled, 1, &time, NULL);
}

/* Waits out what is left of a socket's timeout. Returns whether to make the call again; if not,
 * errno says why. */
static bool await_readiness(const struct transfer *transfer) {
    bool outgoing = transfer->kind >= WRITING;
    uint64_t timeout =
        os_socket_timeout(transfer->descriptor, outgoing ? SO_SNDTIMEO : SO_RCVTIMEO);
    errno = transfer->wait->program_errno;
    if (!timeout) return true;

    uint64_t left = wait_left(transfer->wait, timeout);
    int ready = left ? await_event(transfer->descriptor, outgoing ? POLLOUT : POLLIN, left, 1) : 0;
    if (!ready) errno = EAGAIN;
    return ready > 0;
}

#define RETRIED(transfer, call)                                                      \
    __extension__({                                                                  \
        __typeof__(call) result;                                                     \
        do result = call;                                                            \
        while (wait_goes_on((transfer)->wait, result) && await_readiness(transfer)); \
        result;                                                                      \
    })

/* How many bytes the call would have waited for. Most reads return what there is. */
static size_t bytes_awaited(const struct transfer *transfer, struct terminal_reads terminal) {
    if (transfer->flags & MSG_DONTWAIT || !os_is_blocking(transfer->descriptor)) return 0;
    if (transfer->kind >= WRITING) return SIZE_MAX;
    if (transfer->kind == READING)
        return os_is_endless(transfer->descriptor) ? SIZE_MAX : terminal.minimum;
    bool waits_for_all = (transfer->flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
                         os_socket_option(transfer->descriptor, SO_TYPE) == SOCK_STREAM;
    return waits_for_all ? SIZE_MAX : 0;
}

/* Once a terminal has given one byte, its timeout is the longest gap before the next. */
static bool await_more(const struct transfer *transfer, struct terminal_reads terminal) {
    if (!terminal.timeout) return await_readiness(transfer);
    return await_event(transfer->descriptor, POLLIN, terminal.timeout, 0) > 0;
}

/* The rest goes by a call that the program itself may never make. */
static bool may_move_bytes(const struct transfer *transfer, const char *bytes, size_t size) {
    static const short calls[] = {[READING] = SYS_read,
                                  [RECEIVING] = SYS_recvfrom,
                                  [WRITING] = SYS_write,
                                  [SENDING] = SYS_sendto};
    return os_filter_verdict(calls[transfer->kind], transfer->descriptor, (long)bytes, (long)size,
                             transfer->flags & ~MSG_FASTOPEN, 0, 0) == OS_ALLOWED;
}

ALWAYS_INLINE ssize_t move_bytes(const struct transfer *transfer, char *bytes, size_t size) {
    int descriptor = transfer->descriptor, flags = transfer->flags & ~MSG_FASTOPEN;
    switch (transfer->kind) {
    case READING:
        return NEXT(read)(descriptor, bytes, size);
    case RECEIVING:
        return NEXT(recv)(descriptor, bytes, size, flags);
    case WRITING:
        return NEXT(write)(descriptor, bytes, size);
    default:
        return NEXT(send)(descriptor, bytes, size, flags);
    }
}

/* An error after some bytes is not reported, as the kernel does not report it. */
static ssize_t finish(const struct transfer *transfer, const struct iovec *parts, size_t count,
                      size_t done) {
    struct terminal_reads terminal = {0};
    if (transfer->kind == READING) terminal = os_terminal_reads(transfer->descriptor);
    size_t awaited = bytes_awaited(transfer, terminal);
    bool going = true;
    for (size_t passed = 0; count && going; passed += parts->iov_len, parts++, count--) {
        for (size_t end = min_size(passed + parts->iov_len, awaited); going && done < end;) {
            size_t size = end - done;
            char *rest = (char *)parts->iov_base + (done - passed);
            ssize_t moved = may_move_bytes(transfer, rest, size) && await_more(transfer, terminal)
                                ? RETRIED(transfer, move_bytes(transfer, rest, size))
                                : -1;
            going = moved > 0 && (wait_was_stopped(transfer->wait) || (size_t)moved == size);
            if (moved > 0) done += (size_t)moved;
        }
    }
    errno = transfer->wait->program_errno;
    return (ssize_t)done;
}

#define RETURN_COMPLETED(descriptor, kind, flags, parts, count, call)     \
    if (!runtime_stops_world()) return call;                              \
    TRANSFER(transfer, descriptor, kind, flags);                          \
    ssize_t moved = RETRIED(&transfer, call);                             \
    return moved > 0 && wait_was_stopped(&wait)                           \
               ? finish(&transfer, parts, (size_t)(count), (size_t)moved) \
               : moved

#define ONE_PART(bytes, size) (&(struct iovec){(void *)(bytes), size})

EXPORT ssize_t read(int descriptor, void *bytes, size_t size) {
    RETURN_COMPLETED(descriptor, READING, 0, ONE_PART(bytes, size), 1,
                     NEXT(read)(descriptor, bytes, size));
}

EXPORT ssize_t readv(int descriptor, const struct iovec *parts, int count) {
    RETURN_COMPLETED(descriptor, READING, 0, parts, count, NEXT(readv)(descriptor, parts, count));
}

EXPORT ssize_t recv(int descriptor, void *bytes, size_t size, int flags) {
    RETURN_COMPLETED(descriptor, RECEIVING, flags, ONE_PART(bytes, size), 1,
                     NEXT(recv)(descriptor, bytes, size, flags));
}

EXPORT ssize_t recvfrom(int descriptor, void *bytes, size_t size, int flags, __SOCKADDR_ARG sender,
                        socklen_t *length) {
    RETURN_COMPLETED(descriptor, RECEIVING, flags, ONE_PART(bytes, size), 1,
                     NEXT(recvfrom)(descriptor, bytes, size, flags, sender, length));
}

EXPORT ssize_t recvmsg(int descriptor, struct msghdr *message, int flags) {
    RETURN_COMPLETED(descriptor, RECEIVING, flags, message->msg_iov, message->msg_iovlen,
                     NEXT(recvmsg)(descriptor, message, flags));
}

EXPORT ssize_t write(int descriptor, const void *bytes, size_t size) {
    RETURN_COMPLETED(descriptor, WRITING, 0, ONE_PART(bytes, size), 1,
                     NEXT(write)(descriptor, bytes, size));
}

EXPORT ssize_t writev(int descriptor, const struct iovec *parts, int count) {
    RETURN_COMPLETED(descriptor, WRITING, 0, parts, count, NEXT(writev)(descriptor, parts, count));
}

EXPORT ssize_t send(int descriptor, const void *bytes, size_t size, int flags) {
    RETURN_COMPLETED(descriptor, SENDING, flags, ONE_PART(bytes, size), 1,
                     NEXT(send)(descriptor, bytes, size, flags));
}

EXPORT ssize_t sendto(int descriptor, const void *bytes, size_t size, int flags,
                      __CONST_SOCKADDR_ARG receiver, socklen_t length) {
    RETURN_COMPLETED(descriptor, SENDING, flags, ONE_PART(bytes, size), 1,
                     NEXT(sendto)(descriptor, bytes, size, flags, receiver, length));
}

EXPORT ssize_t sendmsg(int descriptor, const struct msghdr *message, int flags) {
    RETURN_COMPLETED(descriptor, SENDING, flags, message->msg_iov, message->msg_iovlen,
                     NEXT(sendmsg)(descriptor, message, flags));
}

/* Several messages. An error after the first is not reported, as the kernel does not report it. */

EXPORT int sendmmsg(int descriptor, struct mmsghdr *messages, unsigned count, int flags) {
    if (!runtime_stops_world()) return NEXT(sendmmsg)(descriptor, messages, count, flags);
    TRANSFER(transfer, descriptor, SENDING, flags);
    for (unsigned done = 0;;) {
        int sent =
            RETRIED(&transfer, NEXT(sendmmsg)(descriptor, messages + done, count - done, flags));
        if (sent <= 0) return done ? (int)done : sent;
        done += (unsigned)sent;
        if (!wait_was_stopped(&wait)) return (int)done;
        struct mmsghdr *last = &messages[done - 1];
        const struct msghdr *header = &last->msg_hdr;
        last->msg_len =
            (unsigned)finish(&transfer, header->msg_iov, header->msg_iovlen, last->msg_len);
        size_t whole = 0;
        for (size_t part = 0; part < header->msg_iovlen; part++)
            whole += header->msg_iov[part].iov_len;
        if (done == count || last->msg_len < whole) return (int)done;
    }
}

EXPORT int recvmmsg(int descriptor, struct mmsghdr *messages, unsigned count, int flags,
                    struct timespec *timeout) {
    if (!runtime_stops_world()) return NEXT(recvmmsg)(descriptor, messages, count, flags, timeout);
    TRANSFER(transfer, descriptor, RECEIVING, flags);
    for (unsigned done = 0;;) {
        int received = RETRIED(
            &transfer, NEXT(recvmmsg)(descriptor, messages + done, count - done, flags, timeout));
        if (received <= 0) return done ? (int)done : received;
        done += (unsigned)received;
        if (done == count || flags & (MSG_DONTWAIT | MSG_WAITFORONE) || !wait_was_stopped(&wait) ||
            !os_is_blocking(descriptor) || (timeout && !os_nanoseconds(timeout)) ||
            !os_socket_clear_interruption(descriptor) || !await_readiness(&transfer))
            return (int)done;
    }
}

EXPORT ssize_t sendfile(int descriptor, int source, off_t *offset, size_t size) {
    if (!runtime_stops_world()) return NEXT(sendfile)(descriptor, source, offset, size);
    TRANSFER(transfer, descriptor, WRITING, 0);
    for (size_t done = 0;;) {
        ssize_t moved = RETRIED(&transfer, NEXT(sendfile)(descriptor, source, offset, size - done));
        if (moved <= 0) return done ? (ssize_t)done : moved;
        done += (size_t)moved;
        /* Into a pipe the call sends only what fits. */
        if (done == size || !wait_was_stopped(&wait) || !os_is_blocking(descriptor) ||
            os_is_pipe(descriptor) || !await_readiness(&transfer))
            return (ssize_t)done;
    }
}

EXPORT ssize_t sendfile64(int descriptor, int source, off64_t *offset, size_t size) {
    return sendfile(descriptor, source, offset, size);
}

/* One end is a pipe, so only the other can have a timeout. Any count is a whole result. */
static ssize_t splice_again(struct wait *wait, int from, off64_t *from_offset, int to,
                            off64_t *to_offset, size_t size, unsigned flags) {
    struct transfer transfer = os_is_pipe(from) ? (struct transfer){to, WRITING, 0, wait}
                                                : (struct transfer){from, READING, 0, wait};
    if (!await_readiness(&transfer)) return -1;
    return RETRIED(&transfer, NEXT(splice)(from, from_offset, to, to_offset, size, flags));
}

EXPORT ssize_t splice(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size,
                      unsigned flags) {
    if (!runtime_stops_world()) return NEXT(splice)(from, from_offset, to, to_offset, size, flags);
    WAIT(wait, true);
    ssize_t moved = NEXT(splice)(from, from_offset, to, to_offset, size, flags);
    return wait_goes_on(&wait, moved)
               ? splice_again(&wait, from, from_offset, to, to_offset, size, flags)
               : moved;
}

EXPORT int accept(int listener, __SOCKADDR_ARG peer, socklen_t *length) {
    if (!runtime_stops_world()) return NEXT(accept)(listener, peer, length);
    TRANSFER(transfer, listener, RECEIVING, 0);
    return RETRIED(&transfer, NEXT(accept)(listener, peer, length));
}

EXPORT int accept4(int listener, __SOCKADDR_ARG peer, socklen_t *length, int flags) {
    if (!runtime_stops_world()) return NEXT(accept4)(listener, peer, length, flags);
    TRANSFER(transfer, listener, RECEIVING, 0);
    return RETRIED(&transfer, NEXT(accept4)(listener, peer, length, flags));
}

/* On Linux a second connect takes up an attempt that is under way. */
EXPORT int connect(int descriptor, __CONST_SOCKADDR_ARG peer, socklen_t length) {
    if (!runtime_stops_world()) return NEXT(connect)(descriptor, peer, length);
    TRANSFER(transfer, descriptor, SENDING, 0);
    int result;
    while (wait_goes_on(&wait, result = NEXT(connect)(descriptor, peer, length))) {
        if (await_readiness(&transfer)) continue;
        if (errno == EAGAIN && peer.__sockaddr__->sa_family != AF_UNIX) errno = EINPROGRESS;
        break;
    }
    if (result == 0 || errno == EINPROGRESS || errno == EINTR)
        os_ports_note_connected(descriptor, peer.__sockaddr__, length);
    return result;
}

EXPORT ssize_t getrandom(void *bytes, size_t size, unsigned flags) {
    if (!runtime_stops_world()) return NEXT(getrandom)(bytes, size, flags);
    WAIT(wait, false);
    for (size_t done = 0;;) {
        ssize_t moved = NEXT(getrandom)((char *)bytes + done, size - done, flags);
        if (moved <= 0) return done ? (ssize_t)done : moved;
        done += (size_t)moved;
        if (done == size || !wait_was_stopped(&wait)) return (ssize_t)done;
    }
}

/* What _FORTIFY_SOURCE turns three of those into. glibc's own would not come back through them. */
ssize_t checked_read(int, void *, size_t, size_t) __asm__("__read_chk");
ssize_t checked_recv(int, void *, size_t, size_t, int) __asm__("__recv_chk");
ssize_t checked_recvfrom(int, void *, size_t, size_t, int, struct sockaddr *,
                         socklen_t *) __asm__("__recvfrom_chk");

EXPORT ssize_t checked_read(int descriptor, void *bytes, size_t size, size_t room) {
    if (size > room) buffer_overflow_detected();
    return read(descriptor, bytes, size);
}

EXPORT ssize_t checked_recv(int descriptor, void *bytes, size_t size, size_t room, int flags) {
    if (size > room) buffer_overflow_detected();
    return recv(descriptor, bytes, size, flags);
}

EXPORT ssize_t checked_recvfrom(int descriptor, void *bytes, size_t size, size_t room, int flags,
                                struct sockaddr *sender, socklen_t *length) {
    if (size > room) buffer_overflow_detected();
    return recvfrom(descriptor, bytes, size, flags, sender, length);
}

/* A blocking transfer that is partly done when a stop comes is completed, with no byte lost or
 * repeated. The other side is slow, so that many stops fall inside one call. */
#include "terminal.h"
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { SIZE = 2 * MB, PIECE = 32 * KB, SPLIT = 100001 };

static char sent[SIZE], received[SIZE];

#define PARTS(data) ((struct iovec[]){{data, SPLIT}, {(data) + SPLIT, SIZE - SPLIT}})
#define MESSAGE(data) (&(struct msghdr){.msg_iov = PARTS(data), .msg_iovlen = 2})

static ssize_t by_write(int fd) { return write(fd, sent, SIZE); }
static ssize_t by_writev(int fd) { return writev(fd, PARTS(sent), 2); }
static ssize_t by_send(int fd) { return send(fd, sent, SIZE, 0); }
static ssize_t by_sendmsg(int fd) { return sendmsg(fd, MESSAGE(sent), 0); }
static ssize_t by_recv(int fd) { return recv(fd, received, SIZE, MSG_WAITALL); }
static ssize_t by_recvmsg(int fd) { return recvmsg(fd, MESSAGE(received), MSG_WAITALL); }

static ssize_t by_sendfile(int fd) {
    int file = memfd_create("sent", 0);
    MUST(pwrite(file, sent, SIZE, 0) == SIZE);
    return sendfile(fd, file, NULL, SIZE);
}

static ssize_t by_sendmmsg(int fd) {
    struct iovec *parts = PARTS(sent);
    struct mmsghdr messages[] = {{.msg_hdr = {.msg_iov = parts, .msg_iovlen = 1}},
                                 {.msg_hdr = {.msg_iov = parts + 1, .msg_iovlen = 1}}};
    return sendmmsg(fd, messages, 2, 0) == 2 ? messages[0].msg_len + messages[1].msg_len : 0;
}

static ssize_t by_recvmmsg(int fd) {
    struct iovec parts[SIZE / PIECE];
    struct mmsghdr messages[COUNT(parts)];
    for (long i = 0; i < COUNT(parts); i++) {
        parts[i] = (struct iovec){received + i * PIECE, PIECE};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    return recvmmsg(fd, messages, COUNT(messages), 0, NULL) * (ssize_t)PIECE;
}

enum { KEYS = 40 };

static void *type_slowly(void *fd) {
    for (int i = 0; i < KEYS; i++) {
        MUST(write(*(int *)fd, sent + i, 1) == 1);
        usleep(500);
    }
    return NULL;
}

static void check_terminal(int minimum, int tenths) {
    int master, slave = open_terminal(&master, minimum, tenths);
    pthread_t thread = start_thread(type_slowly, &master);
    for (ssize_t done = 0, count; done < KEYS; done += count) {
        count = read(slave, received + done, SIZE - done);
        REQUIRE(count > 0 && count >= (minimum < KEYS ? minimum : KEYS),
                "read %zd bytes with MIN=%d TIME=%d", count, minimum, tenths);
    }
    join(thread);
    REQUIRE(memcmp(received, sent, KEYS) == 0, "a terminal garbled the data");
}

static void *read_slowly(void *fd) {
    for (ssize_t done = 0, count; done < SIZE; done += count) {
        count = read(*(int *)fd, received + done, SIZE - done < PIECE ? SIZE - done : PIECE);
        MUST(count > 0);
        usleep(500);
    }
    return NULL;
}

static void *write_slowly(void *fd) {
    for (ssize_t done = 0; done < SIZE; done += PIECE) {
        MUST(write(*(int *)fd, sent + done, PIECE) == PIECE);
        usleep(500);
    }
    return NULL;
}

static void check(const char *name, ssize_t (*transfer)(int), int fd, void *(*peer)(void *),
                  int peer_fd) {
    memset(received, 0, SIZE);
    pthread_t thread = start_thread(peer, &peer_fd);
    ssize_t count = transfer(fd);
    REQUIRE(count == SIZE, "%s moved %zd of %d bytes (errno %d)", name, count, SIZE, errno);
    join(thread);
    REQUIRE(intact(received, SIZE), "%s garbled the data", name);
}

int main(void) {
    int ends[2], sockets[2];
    MUST(pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    fill(sent, SIZE);
    start_storm();
    check("write to a pipe", by_write, ends[1], read_slowly, ends[0]);
    check("writev to a pipe", by_writev, ends[1], read_slowly, ends[0]);
    check("write to a socket", by_write, sockets[0], read_slowly, sockets[1]);
    check("send", by_send, sockets[0], read_slowly, sockets[1]);
    check("sendmsg", by_sendmsg, sockets[0], read_slowly, sockets[1]);
    check("recv with MSG_WAITALL", by_recv, sockets[0], write_slowly, sockets[1]);
    check("recvmsg with MSG_WAITALL", by_recvmsg, sockets[0], write_slowly, sockets[1]);
    check("sendfile", by_sendfile, sockets[0], read_slowly, sockets[1]);
    check("sendmmsg", by_sendmmsg, sockets[0], read_slowly, sockets[1]);
    check_terminal(0, UINT8_MAX);
    check_terminal(KEYS, 0);
    check_terminal(KEYS, UINT8_MAX);

    /* An interrupted recvmmsg leaves an error on its socket. If a datagram arrives behind that
     * before the sender has stopped, the collection is skipped, and the library says so. */
    MUST(dup2(open("/dev/null", O_WRONLY), STDERR_FILENO) == STDERR_FILENO);
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets) == 0);
    check("recvmmsg", by_recvmmsg, sockets[0], write_slowly, sockets[1]);
    end_storm();
}

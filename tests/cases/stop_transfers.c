/* A blocking transfer that is partly done when a stop comes is completed, with no byte lost or
 * repeated. The other side is slow, so that many stops fall inside one call. */
#include "case.h"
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
    end_storm();
}

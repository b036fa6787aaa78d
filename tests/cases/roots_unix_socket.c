/* Pointers waiting in a local socket of any type keep their blocks alive: in every queued message,
 * not only the first, and at any offset. The messages still arrive whole and in order. */
#include "case.h"
#include <sys/socket.h>

enum { MESSAGES = 6 };

struct __attribute__((packed)) message {
    char number;
    void *block;
};

static const int types[] = {SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET};

/* Each message goes by another of the calls that can send one. */
NOINLINE static void plant(int fd, char number) {
    struct message message = {number, new_block()};
    struct iovec part = {&message, sizeof message};
    struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
    ssize_t sent = number % 3 == 0   ? write(fd, &message, sizeof message)
                   : number % 3 == 1 ? send(fd, &message, sizeof message, 0)
                                     : sendmsg(fd, &header, 0);
    MUST(sent == sizeof message);
}

static void check(int fd) {
    struct message message;
    MUST(recv(fd, &message, sizeof message, MSG_PEEK) == sizeof message && message.number == 0);
    for (int number = 0; number < MESSAGES; number++) {
        MUST(read(fd, &message, sizeof message) == sizeof message && message.number == number);
        retire_block(message.block, "a pointer waiting in a local socket");
    }
    MUST(read(fd, &message, sizeof message) < 0 && errno == EAGAIN);
}

int main(void) {
    int pairs[COUNT(types)][2];
    for (int i = 0; i < COUNT(types); i++) {
        MUST(socketpair(AF_UNIX, types[i] | SOCK_NONBLOCK, 0, pairs[i]) == 0);
        for (int number = 0; number < MESSAGES; number++) plant(pairs[i][0], (char)number);
    }
    scrub();
    churn(GARBAGE);
    for (int i = 0; i < COUNT(types); i++) check(pairs[i][1]);
}

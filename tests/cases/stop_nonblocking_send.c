/* A stop does not make a send wait that must not, though its socket has a timeout. */
#include "case.h"
#include <sys/socket.h>

int main(void) {
    static char bytes[MB];
    int pair[2];
    struct timeval timeout = {.tv_sec = 2L * HANG_SECONDS};
    MUST(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
    MUST(setsockopt(pair[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0);
    start_storm();
    for (int round = 0; round < 100 || storm_is_young(); round++) {
        ssize_t left = send(pair[0], bytes, sizeof bytes, MSG_DONTWAIT);
        MUST(left > 0);
        for (ssize_t count; (count = read(pair[1], bytes, sizeof bytes)) > 0;) left -= count;
        REQUIRE(left == 0, "send reported %zd bytes more than arrived", left);
    }
    end_storm();
}

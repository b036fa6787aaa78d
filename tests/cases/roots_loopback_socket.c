/* A pointer that the process has sent to itself keeps its block alive, whichever way the two ends
 * name this machine. */
#include "case.h"
#include <arpa/inet.h>

union name {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static union name name_of(const char *text, in_port_t port) {
    union name name = {.v6 = {.sin6_family = strchr(text, ':') ? AF_INET6 : AF_INET, port}};
    void *address = name.any.sa_family == AF_INET ? (void *)&name.v4.sin_addr : &name.v6.sin6_addr;
    MUST(inet_pton(name.any.sa_family, text, address) == 1);
    return name;
}

/* Returns the end that receives, or -1 if the machine has no such address. */
NOINLINE static int plant(int type, const char *bound, const char *dialled) {
    union name name = name_of(bound, 0);
    int to = socket(name.any.sa_family, type, 0), from = socket(name.any.sa_family, type, 0);
    if (bind(to, &name.any, sizeof name) != 0) return -1;
    MUST(getsockname(to, &name.any, &(socklen_t){sizeof name}) == 0);
    MUST(type != SOCK_STREAM || listen(to, 1) == 0);
    name = name_of(dialled, name.v4.sin_port);
    if (connect(from, &name.any, sizeof name) != 0) return -1;
    if (type == SOCK_STREAM) to = accept(to, NULL, NULL);
    void *block = new_block();
    MUST(write(from, &block, sizeof block) == sizeof block);
    return to;
}

int main(void) {
    const int ends[] = {
        plant(SOCK_DGRAM, "0.0.0.0", "127.0.0.1"), plant(SOCK_STREAM, "127.0.0.1", "127.0.0.1"),
        plant(SOCK_STREAM, "::ffff:127.0.0.1", "::ffff:127.0.0.1"), plant(SOCK_DGRAM, "::", "::1")};
    skip_unless(ends[0] >= 0);
    collect_each_generation();
    for (int i = 0; i < COUNT(ends); i++) {
        void *block;
        if (ends[i] < 0) continue;
        MUST(read(ends[i], &block, sizeof block) == sizeof block);
        retire_block(block, "a loopback socket");
    }
}

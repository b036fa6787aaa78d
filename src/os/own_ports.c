#include "os/own_ports.h"

#include <string.h>
#include <sys/un.h>

#include "os/call.h"

/* A bit for each port. A Unix socket's name is hashed to one. */
enum { PORT_BITS = 16, SET_WORDS = (1 << PORT_BITS) / WORD_BITS };
static BULKY uint64_t listened_at[SET_WORDS], connected_to[SET_WORDS];

/* The last part of a path counts, since the two ends may have reached it in different ways. */
static size_t port_of(const union socket_name *name) {
    if (name->any.ss_family != AF_UNIX) return name->v4.sin_port;
    const struct sockaddr_un *local = (const void *)name;
    uint64_t hash = 0;
    for (size_t at = !*local->sun_path; at < sizeof local->sun_path && local->sun_path[at]; at++)
        hash = local->sun_path[at] == '/' ? 0 : hash * 31 + (uint8_t)local->sun_path[at];
    return hash_bits(hash, PORT_BITS);
}

static void add(uint64_t *set, const union socket_name *name) {
    size_t port = port_of(name);
    __atomic_fetch_or(&set[port / WORD_BITS], UINT64_C(1) << port % WORD_BITS, __ATOMIC_RELAXED);
}

static bool has(const uint64_t *set, const union socket_name *name) {
    size_t port = port_of(name);
    return LOAD(set[port / WORD_BITS]) >> port % WORD_BITS & 1;
}

static bool is_this_machine(const union socket_name *name) {
    const struct in6_addr *v6 = &name->v6.sin6_addr;
    if (name->any.ss_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(v6))
        return IN6_IS_ADDR_LOOPBACK(v6) || IN6_IS_ADDR_UNSPECIFIED(v6);
    uint32_t v4 = name->any.ss_family == AF_INET6 ? v6->s6_addr32[3] : name->v4.sin_addr.s_addr;
    return v4 == INADDR_ANY || ntohl(v4) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* A connection to any of the machine's addresses is given that address as its source. */
bool os_peer_is_remote(const union socket_name *own, const union socket_name *peer) {
    if (own->any.ss_family == AF_UNIX || is_this_machine(own) || is_this_machine(peer))
        return false;
    if (own->any.ss_family == AF_INET) return own->v4.sin_addr.s_addr != peer->v4.sin_addr.s_addr;
    return memcmp(&own->v6.sin6_addr, &peer->v6.sin6_addr, sizeof own->v6.sin6_addr) != 0;
}

static union socket_name name_of(int descriptor) {
    union socket_name name = {0};
    os_call(getsockname, descriptor, &name, &(socklen_t){sizeof name});
    return name;
}

void os_ports_note_listening(int descriptor) {
    union socket_name own = name_of(descriptor);
    add(listened_at, &own);
}

void os_ports_note_connected(int descriptor, const struct sockaddr *peer, socklen_t length) {
    union socket_name name = {0};
    memcpy(&name, peer, min_size(length, sizeof name));
    if (name.any.ss_family != AF_UNIX && !is_this_machine(&name)) {
        union socket_name own = name_of(descriptor);
        if (os_peer_is_remote(&own, &name)) return;
    }
    add(connected_to, &name);
}

bool os_port_was_connected_to(const union socket_name *name) { return has(connected_to, name); }
bool os_port_was_listened_at(const union socket_name *name) { return has(listened_at, name); }

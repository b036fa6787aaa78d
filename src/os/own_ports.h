/* The addresses on this machine that the process has listened at, and those that it has connected
 * to. They tell whether both ends of a connection may be its own. Any thread may call these. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

union socket_name {
    struct sockaddr_storage any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Whether a socket with these two names leads to another machine. */
bool os_peer_is_remote(const union socket_name *own, const union socket_name *peer);

void os_ports_note_listening(int descriptor);
/* After a connect that has not failed. */
void os_ports_note_connected(int descriptor, const struct sockaddr *peer, socklen_t length);

/* Both may say yes in error. */
bool os_port_was_connected_to(const union socket_name *name);
bool os_port_was_listened_at(const union socket_name *name);

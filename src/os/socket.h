/* Sockets: Tenure's own, which are kept files, and what the call wrappers ask about the program's.
 */
#pragma once

#include <poll.h>

#include "os/file.h"
#include "os/signals.h"

/* Waits for at most *left, which it reduces, under this signal mask unless that is NULL. Returns
 * how many are ready, or -errno. */
long os_poll(struct pollfd *watched, size_t count, struct timespec *left,
             const os_signal_set *mask);

/* Opens KEPT_LISTENER under an abstract name, and returns its descriptor or -1. */
int os_socket_listen(const char *name);
/* Opens KEPT_CLIENT if a connection is waiting. */
enum os_accept_result { OS_ACCEPTED, OS_NOBODY_WAITS, OS_NOT_ACCEPTED };
enum os_accept_result os_socket_accept(int listener);
/* Whether the client is root, or has both of this process's user IDs. */
bool os_client_is_trusted(void);
/* Moves all of the bytes to (POLLOUT) or from (POLLIN) the client, unless it stalls for this long.
 */
bool os_client_transfer(char *bytes, size_t length, short direction, uint64_t patience);

/* An option of type int, or -1. */
int os_socket_option(int descriptor, int option);
/* SO_RCVTIMEO or SO_SNDTIMEO in nanoseconds, or 0 for none. */
uint64_t os_socket_timeout(int descriptor, int option);

/* When a signal ends a recvmmsg that has some messages, some kernels leave that as the socket's
 * error for the next call. Clears the error, and returns false if it was of another kind. */
bool os_socket_clear_interruption(int descriptor);

/* These take a descriptor of any kind. */
bool os_is_blocking(int descriptor);
bool os_is_pipe(int descriptor);
bool os_is_terminal(int descriptor);
/* /dev/zero, /dev/urandom and the like, which give all that a read asks for. */
bool os_is_endless(int descriptor);

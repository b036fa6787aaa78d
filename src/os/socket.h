/* What the call wrappers ask about the program's sockets and other descriptors. */
#pragma once

#include "base/bits.h"

/* Whether a read would return at once; also true if that cannot be told. */
bool os_is_readable(int descriptor);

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

/* Reads the data that waits in a pipe or a local socket, and leaves it waiting. */
#pragma once

#include "os/pages.h"

/* Each returns NULL, or why there may be data that it could not show. */
const char *os_peek_pipe(int descriptor, struct range_visitor *visitor);
const char *os_peek_socket(int descriptor, struct range_visitor *visitor);

/* A message queue cannot be looked into. This says no if it cannot tell. */
bool os_queue_is_empty(int queue, bool is_system_v);

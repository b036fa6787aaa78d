/* A child process with a copy of this one's memory, which the program is not to notice. It sends no
 * SIGCHLD, `wait` passes it over, it holds none of the program's descriptors, it takes no signal
 * that can be blocked, and it dies with the process. */
#pragma once

#include "os/file.h"

/* One of each may exist at a time. Each role's owner keeps two threads from using it at once. */
enum os_child_role { CHILD_MARKING, CHILD_INSPECTING, CHILD_ROLE_COUNT };

enum os_side { OS_NO_CHILD, OS_IN_PARENT, OS_IN_CHILD };

/* In a stopped world, on the side stack. The child keeps one file of ours, or with KEPT_COUNT none.
 * `is_apart` is 0 and in shared memory: the parent returns only once the child has let go of the
 * other descriptors. */
enum os_side os_child_start(enum os_child_role role, enum kept_file kept, uint32_t *is_apart);

/* For the child. */
_Noreturn void os_child_exit(void);

/* Reaps it if it has exited. */
bool os_child_is_running(enum os_child_role role);
void os_child_end(enum os_child_role role);

/* Call before exec and exit, and before the program gives up a privilege. Any thread may, in a
 * signal handler too. */
void os_children_end(void);

/* log=FILE. */
#pragma once

#include <stdbool.h>

/* Call once, from the constructor. An empty name turns the log off, and a relative one is resolved
 * now. */
void log_open(const char *name);

/* Opens a forked child's own log, while the child still has its parent's privileges. */
void log_open_in_child(void);

/* The caller holds a lock that fork takes, so no child finds the log's own lock held. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* Call before a program is started with this environment. The log stays open in it only if it is to
 * write the same log and could not open that itself. Safe in a vfork child. */
void log_before_exec(char *const *environment, bool is_same_process);

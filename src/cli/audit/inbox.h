/* The temporary directory in which audited processes leave their snapshots. */
#ifndef TENURE_CLI_AUDIT_INBOX_H
#define TENURE_CLI_AUDIT_INBOX_H

#include <sys/types.h>

#include "cli/findings/tally.h"

/* These return new strings: the directory, and the value for the library's snapshot option. */
char *inbox_create(void);
char *inbox_pattern(const char *inbox);

/* Returns a new array of the processes that have a snapshot or a tally, in ascending order. */
pid_t *inbox_list(const char *inbox, size_t *count);

/* Returns a descriptor of a process's tally, which is made if need be; or -1. */
int inbox_open_tally(const char *inbox, pid_t pid);

/* Reads and removes a process's last snapshot, or failing that makes one of what it left. Returns
 * false if it is still running or runs another program, or after a warning. */
bool inbox_take(const char *inbox, pid_t pid, struct ending ending, struct bytes *snapshot);

void inbox_remove(const char *inbox);

#endif

/* The temporary directory in which audited processes leave their snapshots. */
#ifndef TENURE_CLI_AUDIT_INBOX_H
#define TENURE_CLI_AUDIT_INBOX_H

#include <sys/types.h>

#include "cli/bytes.h"

/* These return new strings: the directory, and the value for the library's snapshot option. */
char *inbox_create(void);
char *inbox_pattern(const char *inbox);

/* Returns a new array of the processes that have a snapshot or a tally, in ascending order. */
pid_t *inbox_list(const char *inbox, size_t *count);

/* Reads and removes a snapshot, or failing that a tally. Returns false if the process is still
 * running, or after a warning. */
bool inbox_take(const char *inbox, pid_t pid, bool has_ended, struct bytes *snapshot);

void inbox_remove(const char *inbox);

#endif

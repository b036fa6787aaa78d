/* Stands between the command and whoever started it, so that neither can tell. */
#ifndef TENURE_CLI_AUDIT_SUPERVISOR_H
#define TENURE_CLI_AUDIT_SUPERVISOR_H

#include <stdbool.h>
#include <sys/types.h>

/* As fork, with the child's signals as this program found them. */
pid_t supervisor_fork(void);

/* Passes signals on until the command ends, and returns its wait status. */
int supervisor_wait(pid_t command);

bool supervisor_has_descendants(void);

_Noreturn void supervisor_die_by(int number);

#endif

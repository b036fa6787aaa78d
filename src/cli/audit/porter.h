/* Serves descendants that are forked inside a chroot: see base/porter.h. */
#ifndef TENURE_CLI_AUDIT_PORTER_H
#define TENURE_CLI_AUDIT_PORTER_H

/* Call before the command starts. Returns the socket's name, as a new string. */
char *porter_open(void);

/* Serves on a thread of its own until this process ends. Signals must be blocked. */
void porter_start(const char *inbox);

#endif

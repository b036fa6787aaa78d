/* Serves descendants that are forked inside a chroot: see base/porter.h. */
#ifndef TENURE_CLI_AUDIT_PORTER_H
#define TENURE_CLI_AUDIT_PORTER_H

/* Call before the command starts. Returns the socket's name, as a new string. */
char *porter_open(void);

/* Serves on a thread of its own until this process ends. Signals must be blocked. */
void porter_start(const char *inbox);

/* Until the porter has closed its copy of a tally that it sent, that keeps the tally's lock, and a
 * process that has ended seems to be running. */
void porter_wait(void);

#endif

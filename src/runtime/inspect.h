/* Answers tenure inspect, as a job of the service thread. docs/snapshot.md has the protocol. */
#ifndef TENURE_RUNTIME_INSPECT_H
#define TENURE_RUNTIME_INSPECT_H

#include <stdbool.h>

/* The process is listening by the time that this returns, if it can. */
void inspect_start(void);

/* For when the service thread is gone, so that no client waits for it. Its return undoes this. */
void inspect_hang_up(void);

/* In a child, before the service thread starts again. The inherited socket is the parent's. */
void inspect_after_fork(bool listen);

#endif

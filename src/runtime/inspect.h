/* Answers tenure inspect, as a job of the service thread. docs/snapshot.md has the protocol. */
#pragma once

/* The process is listening by the time that this returns, if it can. */
void inspect_start(void);

/* For when the service thread is gone, so that no client waits for it. Its return undoes this. */
void inspect_hang_up(void);

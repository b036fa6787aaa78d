/* Finds out, without touching a process, whether it is safe to signal. Any other is killed. */
#ifndef TENURE_CLI_LIVE_LISTENER_H
#define TENURE_CLI_LIVE_LISTENER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct listener {
    pid_t pid, thread;
    int mappings;        /* that thread's list, which goes blank at exec */
    bool is_ready;       /* some thread takes the signal now */
    bool has_one_queued; /* that thread has yet to take an earlier one */
    bool is_stopped;
};

/* Ends the program, with the reason, if the process does not listen. Returns false if a thread
 * exited too soon for that to be told. */
bool listener_find(struct listener *listener, pid_t pid, bool is_retry);

/* Whether the process must be found again, because a thread has exited or the program changed. */
bool listener_is_lost(const struct listener *listener);

/* Sends a request, unless the process has started another program since it was found. */
void listener_send(const struct listener *listener, uint32_t token);

#endif

/* Stops the world and describes the heap. */
#pragma once

#include <ucontext.h>

#include "audit/snapshot_format.h"
#include "roots/replica.h"

struct snapshot {
    enum snapshot_cause cause;
    int status;
    const ucontext_t *interrupted;       /* if taken in a handler */
    enum area_name area;                 /* for the bytes; the caller clears it */
    void (*progress)(const char *stage); /* may be NULL; called only for a big heap */
    int own_thread;                      /* the ID of a thread that is not the program's, or 0 */

    /* If not NULL, a big heap is left to this replica, which hands the snapshot to `deliver` with
     * the kept answer open. That returns NULL if it worked. */
    struct replica *replica;
    const char *(*deliver)(const struct snapshot *snapshot);

    /* Results. */
    bool is_in_replica;  /* and so the rest are not set */
    size_t length;       /* 0 if there was no memory even to say so */
    const char *failure; /* why it has no figures, or NULL */
    const char *unseen;  /* a sentence on the roots that were missed, or NULL */
    struct snapshot_totals totals;
};

/* Call from the constructor. */
void snapshots_prepare(void);

/* From now on every snapshot fails for this reason, and stops no thread. */
void snapshots_refuse(const char *why);

/* Work for pause_run. The argument is a struct snapshot. */
void snapshot_take(const ucontext_t *caller, void *argument);

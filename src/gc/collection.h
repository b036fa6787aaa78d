/* One collection's pause: stop the world, condemn, mark, resume. The sweep follows outside it. */
#pragma once

#include "gc/budget.h"
#include "gc/ceiling.h"
#include "roots/roots.h"

enum collection_reason {
    FOR_BUDGET,
    FOR_LIMIT,
    FOR_REQUEST,
    FOR_INTERVAL,
    FOR_EXHAUSTION,
    FOR_COMPACTION
};

enum background_use {
    NO_BACKGROUND,
    BACKGROUND_IF_THREADED, /* its caller waits, so only other threads can gain */
    BACKGROUND,
    BACKGROUND_BESIDE_YOUNG, /* young collections go on meanwhile */
};

struct collection {
    unsigned generation;
    enum collection_reason reason;
    bool tracking;
    bool checks_sockets; /* before anything is condemned, since one is likely to be in the way */
    void (*rehearsal)(void); /* if not NULL, it sees what is condemned, and nothing is reclaimed */

    enum background_use background;
    uint64_t allowance; /* of processor time, after which marking gives up; or 0 */
    bool is_in_replica;

    /* Results. */
    struct roots roots;
    const char *failure;   /* why nothing may be reclaimed, or NULL */
    bool condemned;        /* if so a sweep must follow, even after a failure */
    bool is_in_background; /* that sweep waits for a replica: see background.h */
    struct outcome outcome;
    struct ceiling_reading reading;
    uint64_t tracing_time; /* of this thread's processor */
};

/* Steps that higher folders add to each collection, or NULL. The first may mark more. */
INTERNAL void (*collection_after_marking)(const struct collection *collection);
INTERNAL void (*collection_after_resuming)(void);

/* After pause_begin, with the last sweep finished. */
void collection_run(struct collection *collection);

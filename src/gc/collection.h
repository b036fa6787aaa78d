/* One pause: stop the world, condemn, mark, resume. The sweep follows outside it. */
#ifndef TENURE_GC_COLLECTION_H
#define TENURE_GC_COLLECTION_H

#include "gc/budget.h"
#include "gc/move.h"

struct collection {
    unsigned generation;
    bool tracking, verifying;
    enum move_policy moving;
    void (*rehearsal)(void); /* if not NULL, it sees what is condemned, and nothing is reclaimed */

    /* Results. */
    const char *failure; /* why nothing may be reclaimed, or NULL */
    bool condemned;      /* if so a sweep must follow, even after a failure */
    struct outcome outcome;
};

/* The caller holds the collector's lock, and has finished the last sweep. */
void collection_run(struct collection *collection);

#endif

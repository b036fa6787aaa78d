/* The auditor's visit to the roots, which leaves out the memory that is known to be dead. A
 * stale word there only delays a collection, but would hide a leak from a report. */
#pragma once

#include "audit/leaks.h"
#include "roots/roots.h"

/* The first thread is the one that makes the snapshot. */
struct live_roots {
    struct roots roots;
    const ucontext_t *interrupted;  /* its registers when a fatal signal came, or NULL */
    uintptr_t exit_start, exit_end; /* the code of `exit`, if its frames are to be left out */
};

/* Hands them all to leaks.h. Returns NULL, or why some may have been missed. */
const char *live_roots_scan(struct live_roots *live);

/* After that, says what a root is. `frame` is a number of frames.h; the name is returned, and ends
 * at a newline. */
const char *live_roots_describe(const struct root *root, struct snapshot_path *path);

/* The report that audit mode makes when the process ends, however it ends. */
#pragma once

#include <ucontext.h>

#include "audit/snapshot_format.h"

/* Call from the constructor. */
void ending_start(void);

/* The handlers that quick_exit runs are not told the status. */
void ending_note_quick_exit(int status);

/* Only the first call reports, and any other waits for it. Safe in a signal handler, and needs
 * little stack. `interrupted` is for a handler that then lets the signal kill. */
void ending_report(enum snapshot_cause cause, int status, const ucontext_t *interrupted);

/* For an end that gives no chance of a snapshot. Call again in a forked child. */
void ending_keep_tally(void);
void ending_before_exec(void);

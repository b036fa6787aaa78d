/* Joins the snapshot that a process took near its limit on memory to the tally that it left. */
#ifndef TENURE_CLI_FINDINGS_OVERLAY_H
#define TENURE_CLI_FINDINGS_OVERLAY_H

#include "cli/bytes.h"

bool overlay_is_early(struct bytes snapshot);

/* `last` is a snapshot that was made of the tally. It gains the leak kinds, paths and ledger of
 * `early`, unless the heap has changed too much since for those to explain it. */
void overlay_add(struct bytes *last, struct bytes early);

#endif

/* Makes a snapshot of a tally: what a process leaves behind when it cannot write one. */
#ifndef TENURE_CLI_FINDINGS_TALLY_H
#define TENURE_CLI_FINDINGS_TALLY_H

#include "cli/bytes.h"
#include "cli/findings/snapshot.h"

/* What the caller knows of the process, and its tally does not. */
struct ending {
    enum snapshot_cause cause;
    int status;
    uint64_t uptime; /* when it ended, or 0 */
};

uint64_t tally_uptime(void);

bool tally_is(struct bytes bytes);
/* Whether it is one whose process went on to another program, and could not remove it. */
bool tally_has_executed(struct bytes bytes);

/* Takes any bytes. Stores new ones, which snapshot_parse has still to check, and returns NULL; or
 * else returns a phrase such as "is truncated". */
const char *tally_convert(struct bytes tally, struct ending ending, struct bytes *snapshot);

/* The same as snapshot_parse, when nothing more is known of the process. */
char *tally_parse(struct snapshot *snapshot, struct bytes tally);

/* Converts in place. What is no sound tally is left for findings_from to judge. */
void tally_replace(struct bytes *bytes, struct ending ending);

#endif

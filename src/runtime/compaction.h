/* Runs the compactor from the service thread, so that an idle process is compacted too. */
#ifndef TENURE_RUNTIME_COMPACTION_H
#define TENURE_RUNTIME_COMPACTION_H

void compaction_start(void);

#endif

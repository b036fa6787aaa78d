/* What compaction merged and left alone, in the order and words of every report. */
#ifndef TENURE_CLI_REPORT_COMPACTION_H
#define TENURE_CLI_REPORT_COMPACTION_H

#include "audit/snapshot_format.h"

enum { PIN_REASONS = 5 };

struct pin_reason {
    const char *key, *meaning;
    uint64_t bytes;
};

struct pin_reason compaction_pin(const struct snapshot_compaction *compaction, size_t index);

/* These last as the results of words() do. */
const char *compaction_summary(const struct snapshot_compaction *compaction);
const char *compaction_rss_note(const struct snapshot_compaction *compaction);

#endif

/* The parts of the resident memory, in the order and words of every report. */
#ifndef TENURE_CLI_REPORT_LEDGER_H
#define TENURE_CLI_REPORT_LEDGER_H

#include <stdbool.h>

#include "cli/findings/snapshot.h"

enum { LEDGER_PARTS = 7 };

extern const struct ledger_part {
    const char *key, *label, *meaning;
    size_t offset;
} ledger_parts[LEDGER_PARTS];

static inline uint64_t ledger_bytes(const struct snapshot_ledger *ledger,
                                    const struct ledger_part *part) {
    return *(const uint64_t *)((const char *)ledger + part->offset);
}

static inline bool ledger_splits_not_heap(const struct snapshot_ledger *ledger) {
    return ledger->mappings || ledger->stacks || ledger->code_and_data;
}

/* Those three parts, as words. */
const char *ledger_split(const struct snapshot_ledger *ledger);

/* Manual mode does not look for leaks, and counts every block as live. */
static inline bool ledger_knows(const struct snapshot *snapshot, const struct ledger_part *part) {
    return part->offset != offsetof(struct snapshot_ledger, leaked) ||
           snapshot_has(snapshot, SNAPSHOT_HAS_LEAK_KINDS);
}

/* Every heap has a few part-used pages; this is whether they are worth a reader's time. */
bool ledger_is_fragmented(const struct snapshot_ledger *ledger);

#endif

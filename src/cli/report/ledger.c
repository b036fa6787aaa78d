#include "cli/report/ledger.h"

#include "cli/report/words.h"

#define PART(key, label, meaning) \
    { #key, label, meaning, offsetof(struct snapshot_ledger, key) }

const struct ledger_part ledger_parts[] = {
    PART(live, "live", "blocks in use"),
    PART(leaked, "leaked", "blocks that nothing points to"),
    PART(rounding, "rounding", "up to each block's size class"),
    PART(pinned, "pinned", "free, but sharing a page with a block"),
    PART(releasable, "releasable", "free pages not yet given back"),
    PART(metadata, "metadata", "Tenure's own records"),
    PART(not_heap, "not heap", "code, data, stacks, other mappings"),
};

const char *ledger_split(const struct snapshot_ledger *ledger) {
    return words("mappings %s, stacks %s, code and data %s", words_size(ledger->mappings),
                 words_size(ledger->stacks), words_size(ledger->code_and_data));
}

bool ledger_is_fragmented(const struct snapshot_ledger *ledger) {
    enum { NOTABLE_BYTES = 256 << 10, NOTABLE_FRACTION = 50 };
    return ledger->pinned >= NOTABLE_BYTES && ledger->pinned >= ledger->resident / NOTABLE_FRACTION;
}

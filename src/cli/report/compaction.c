#include "cli/report/compaction.h"

#include "cli/report/words.h"

struct pin_reason compaction_pin(const struct snapshot_compaction *compaction, size_t index) {
    const struct pin_reason reasons[PIN_REASONS] = {
        {"large", "in the large object heap", compaction->pinned_large_bytes},
        {"stack", "in use as stacks", compaction->pinned_stack_bytes},
        {"protected", "locked, or given another protection", compaction->pinned_protected_bytes},
        {"io", "while the kernel may hold pages for I/O", compaction->pinned_io_bytes},
        {"limit",
         "not worth a mapping each (vm.max_map_count binds only once nearly half is in use)",
         compaction->pinned_limit_bytes},
    };
    return reasons[index];
}

const char *compaction_summary(const struct snapshot_compaction *compaction) {
    if (!compaction->merged_bytes) return "no pages are merged";
    return words("%s of sparse pages are merged into %s", words_size(compaction->merged_bytes),
                 words_size(compaction->merged_into_bytes));
}

const char *compaction_rss_note(const struct snapshot_compaction *compaction) {
    return words("These figures count the memory that merged pages share once. RSS, as in top and "
                 "ps, is %s: it counts that memory again at each address that has read it.",
                 words_size(compaction->rss_bytes));
}

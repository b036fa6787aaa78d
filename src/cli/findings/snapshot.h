/* A snapshot that has been checked: every index and string offset in it can be followed. */
#ifndef TENURE_CLI_FINDINGS_SNAPSHOT_H
#define TENURE_CLI_FINDINGS_SNAPSHOT_H

#include <stdio.h>

#include "audit/snapshot_format.h"
#include "cli/bytes.h"
#include "cli/findings/kinds.h"

/* Each array has at least one record, which is blank if its section is missing. */
struct snapshot {
    struct snapshot_process *process;
    struct snapshot_totals *totals;
    struct snapshot_ledger *ledger;
    struct snapshot_large_heap *large_heap;
    struct snapshot_compaction *compaction;
    struct snapshot_history *history;
    struct snapshot_point *points;
    char *strings;
    struct snapshot_misuse *misuse;
    uint64_t *images;
    struct snapshot_wishes *wishes;
    struct snapshot_key *keys;
    size_t misuse_count, image_words, wishes_count, key_count;
    struct snapshot_module *modules;
    struct snapshot_frame *frames;
    struct snapshot_site *sites;
    struct snapshot_path *paths;
    struct snapshot_step *steps;
    struct snapshot_class *classes;
    struct snapshot_cell *cells;
    size_t process_count, totals_count, ledger_count, large_heap_count, compaction_count,
        string_bytes;
    size_t module_count, frame_count, site_count, path_count, step_count, class_count, cell_count;
    size_t history_count, point_count;
};

/* The length that the header gives, or 0 if it is not one that can be read. */
size_t snapshot_stated_size(const void *bytes, size_t size);

/* Takes any bytes, and keeps no pointer to them. Returns NULL, or a new phrase such as "is
 * truncated". The snapshot is to be freed either way. */
char *snapshot_parse(struct snapshot *snapshot, const void *bytes, size_t size);
void snapshot_free(struct snapshot *snapshot);

/* The reverse of parsing, and a part of it. A section without records is left out. */
struct bytes snapshot_serialise(const struct snapshot *snapshot);
void snapshot_put_section(FILE *file, uint32_t type, const void *records, size_t each,
                          size_t count);

static inline bool snapshot_has(const struct snapshot *snapshot, enum snapshot_flag flag) {
    return snapshot->process->flags & flag;
}

/* False if the process could not be stopped, in which case its warning says why. */
static inline bool snapshot_has_figures(const struct snapshot *snapshot) {
    return snapshot->totals_count > 0;
}

static inline bool snapshot_has_sites(const struct snapshot *snapshot) {
    return snapshot_has(snapshot, SNAPSHOT_HAS_STACKS) || snapshot->history_count;
}

/* Outside audit mode only samples are counted, and mappings are not. */
static inline bool snapshot_counts_all(const struct snapshot *snapshot) {
    return snapshot->process->mode == SNAPSHOT_AUDIT;
}

/* Whether it was made of a tally, with no look at the heap: it has no leak kinds and no ledger. */
static inline bool snapshot_is_of_tally(const struct snapshot *snapshot) {
    return snapshot->history_count && !snapshot->ledger_count;
}

/* Whether its leak kinds are missing, or older than the end of the process. */
static inline bool snapshot_lacks_last_kinds(const struct snapshot *snapshot) {
    return snapshot_is_of_tally(snapshot) || snapshot->process->examined_nanoseconds ||
           snapshot->process->cause == CAUSE_NEAR_LIMIT;
}

/* The totals are those of the examination, which may have been well before the end. */
static inline struct snapshot_amount snapshot_in_use(const struct snapshot *snapshot) {
    return snapshot->process->examined_nanoseconds ? snapshot->history->usage[USAGE_IN_USE]
                                                   : generations_sum(snapshot->totals->generations);
}

#endif

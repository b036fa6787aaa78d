/* check_collect=1. The collector marks just as it would in collect mode, and what it would have
 * reclaimed is only flagged. A program that goes on to free such a block had hidden its pointer. */
#ifndef TENURE_AUDIT_REHEARSAL_H
#define TENURE_AUDIT_REHEARSAL_H

#include "audit/record.h"
#include "audit/snapshot_format.h"
#include "base/options.h"

/* Counts an allocation, and marks if that is due. Not in a critical section. */
void rehearsal_charge(const struct options *options, size_t bytes);

void rehearsal_note_freed(const struct options *options, struct record record, size_t size);

/* The rest need a stopped world. */

struct rehearsal_totals {
    size_t marks, failed_marks;
    struct snapshot_amount hidden;
};

struct rehearsal_totals rehearsal_totals(void);

struct hidden_site {
    struct snapshot_amount weighed; /* see sampling.h */
    uint32_t allocator;
};

/* Indexed by site. */
const struct hidden_site *rehearsal_sites(size_t *count);

#endif

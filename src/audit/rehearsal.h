/* check_collect=1. The collector marks just as it would in collect mode, and what it would have
 * reclaimed is only flagged. A program that goes on to free such a block had hidden its pointer. */
#pragma once

#include "audit/snapshot_format.h"
#include "profile/origin.h"

/* Counts an allocation, and marks if that is due. Not in a critical section. */
void rehearsal_charge(size_t bytes);

void rehearsal_note_freed(struct origin origin, size_t size);

struct hidden_site {
    struct snapshot_amount weighed; /* see sampling.h */
    uint32_t allocator;
};

/* Read it in a stopped world. */
struct rehearsals {
    size_t marks, failed_marks;
    struct snapshot_amount hidden;
    struct hidden_site *sites; /* indexed by site */
    size_t site_count;
};
INTERNAL struct rehearsals rehearsals;

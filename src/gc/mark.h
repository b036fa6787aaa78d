/* Marking as a whole. Everything here but mark_prepare runs in a stopped world. */
#ifndef TENURE_GC_MARK_H
#define TENURE_GC_MARK_H

#include "gc/marker.h"
#include "os/pages.h"

/* Maps the markers' stacks ahead of need. */
bool mark_prepare(size_t markers);

void mark_begin(void);

/* Each of these marks what its argument points to, and sooner or later all that that reaches. */
void mark_address(uintptr_t address);
void mark_reference(uintptr_t address); /* one that could be rewritten, so it pins nothing */

/* As marker_scan, for a range of any length, which is widened to multiples of CPU_FILTER_STEP. */
bool mark_range_from(uintptr_t start, uintptr_t end, const struct arena *source);

static inline void mark_range(uintptr_t start, uintptr_t end) { mark_range_from(start, end, NULL); }

INTERNAL struct range_visitor mark_range_visitor;

struct mark_totals {
    size_t marked_bytes[GENERATION_COUNT]; /* by the generation that the blocks had */
    size_t scanned_bytes;                  /* given to mark_range */
    bool met_fault;
};

/* Returns when everything reachable is marked, with the totals since mark_begin. */
struct mark_totals mark_finish(void);

#endif

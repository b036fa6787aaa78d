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

/* Returns the youngest generation that the range points to, after promotion. It is widened to
 * multiples of CPU_FILTER_STEP. */
unsigned mark_range(uintptr_t start, uintptr_t end);
INTERNAL struct range_visitor mark_range_visitor;

struct mark_totals {
    size_t marked_bytes[GENERATION_COUNT]; /* by the generation that the blocks had */
    size_t scanned_bytes;                  /* given to mark_range */
};

/* Returns when everything reachable is marked, with the totals since mark_begin. */
struct mark_totals mark_finish(void);

#endif

/* The mark phase of a collection, which hands out work to the markers. All but mark_prepare need
 * a stopped world. */
#pragma once

#include "gc/mark_loop.h"
#include "os/pages.h"

/* Maps the first marker's stack ahead of need. */
bool mark_prepare(void);

/* Marking gives up once this thread has spent the allowance, unless that is 0. `is_beside_program`
 * says that the program is running, and needs a processor. */
void mark_begin(uint64_t allowance, bool is_beside_program);

/* Whether it has given up. The rest then do nothing, and nothing may be reclaimed. */
bool mark_is_overdue(void);
/* For after long work that scans nothing. */
void mark_look_at_clock(void);

/* Each of these marks what its argument points to, and sooner or later all that that reaches. */
void mark_address(uintptr_t address);
void mark_reference(uintptr_t address, bool pins); /* one that could be rewritten */

/* As marker_scan, for a range of any length, which is widened to multiples of CPU_FILTER_STEP. */
bool mark_range_from(uintptr_t start, uintptr_t end, const struct arena *source);

static inline void mark_range(uintptr_t start, uintptr_t end) { mark_range_from(start, end, NULL); }

INTERNAL struct range_visitor mark_range_visitor;

struct mark_totals {
    size_t marked_bytes[GENERATION_COUNT]; /* by the generation that the blocks had */
    size_t scanned_bytes;                  /* given to mark_range */
    uint64_t tracing_time;                 /* of the collecting thread's processor */
    uint64_t allowance_used;
    bool met_fault, is_overdue;
};

/* Returns when everything reachable is marked, with the totals since mark_begin. */
struct mark_totals mark_finish(void);

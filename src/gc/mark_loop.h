/* A marker is one thread's share of marking: a stack of ranges to scan, and the loop that scans
 * them. */
#pragma once

#include "gc/generation.h"

/* The stack does not grow during a collection, and ends early if its area does. A block that does
 * not fit is noted in its state and its summary, and found again. */
enum { MARK_STACK_RANGES = 1 << 16 };

/* The most that marker_scan takes at once. */
#define SCAN_SLICE_BYTES (PAGE_BYTES + WORD_BITS)

/* From this size a block is left for mark_finish, which skips the pages that were never touched. */
#define SPARSE_BLOCK_BYTES (16 * MIB)

/* Both ends of each range are multiples of CPU_FILTER_STEP. */
struct marker {
    struct range *top, *limit;
    struct range scanning, *reading;       /* these let marking go on after a fault */
    size_t marked_bytes[GENERATION_COUNT]; /* by the generation that the blocks had */
    const struct arena *source;
    bool points_to_younger;
    bool dropped, met_fault;
    struct range stack[MARK_STACK_RANGES];
} OWN_CACHE_LINE;

/* Call before each collection, since the heap grows. */
void markers_prepare(void);
void marker_reset(struct marker *marker);

/* Marks the condemned blocks that a range points into. With a `source`, the range lies in that
 * arena and only its spared blocks count; without one, all of it counts, as generation 2. Returns
 * whether it points to anything that stays younger than itself, or could not all be read. */
bool marker_scan(struct marker *marker, struct range range, const struct arena *source);

/* Marks what a declared reference points to, without pinning it. */
void marker_visit_reference(struct marker *marker, uintptr_t address);

/* Scans up to `steps` batches of ranges from the stack. Returns whether any are left. */
bool marker_drain(struct marker *marker, size_t steps);

static inline size_t marker_depth(const struct marker *marker) {
    return (size_t)(marker->top - marker->stack);
}

/* The collector as the modes see it: the calls that may lead to a pause. Any thread may call
 * these, outside a critical section. */
#pragma once

#include "gc/cycle.h"

/* Call before pause_enable. Fails if memory has run out. */
bool gc_prepare(void);

/* Sweeps in proportion to what the thread has allocated, and collects if a budget is spent. Returns
 * how many bytes the thread may allocate before it polls again. */
size_t gc_poll(size_t allocated_bytes);

/* Collects and sweeps now. Returns false if nothing could be reclaimed safely. */
bool gc_collect(unsigned generation, enum collection_reason reason);

/* The same for a full collection, in steps that each keep the caller only briefly. The request
 * starts as zero. */
struct gc_request {
    size_t serial; /* of the first collection that can satisfy it */
};
enum gc_result { GC_FAILED, GC_DONE, GC_UNDER_WAY };
enum gc_result gc_collect_step(struct gc_request *request);

/* Marks as a full collection would, calls the function before the world resumes, and reclaims
 * nothing. Returns false if a root may have been missed; then the function is not called. */
bool gc_rehearse(void (*see_condemned)(void));

/* For when the program has shown that it hides pointers, or its operator says so. Returns whether
 * this is news. */
bool gc_stop_reclaiming(const char *why);

#define GC_FREED_UNREACHABLE "the program freed a block that was unreachable"

/* For when the program wants a userfaultfd of its own, which ours would get in the way of. */
void gc_stop_tracking(void);

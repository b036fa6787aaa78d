/* Finds the site of an allocation.
 *
 * Unless a shortcut holds, a trace steps outward by cached rules until it meets a frame of
 * the thread's last trace with the same stack pointer and return address. That alone proves
 * nothing, since another chain of callers can come to the same depth. So the rest of the old trace
 * is checked against the stack, which is quick because no load depends on another. Only the new
 * frames are interned. */
#pragma once

#include "os/cpu.h"

/* Of a stack deeper than the first figure, only so many inner frames are kept. */
enum { TRACE_MAX_DEPTH = 512, TRACE_CUT_DEPTH = 64 };

struct trace;

/* The first returns NULL if memory has run out, and the second takes that too. */
struct trace *trace_new(void);
void trace_delete(struct trace *trace);

/* These leave out Tenure's own frames. They need a critical section and the unwinder. */

/* `start` is a frame of the calling thread. */
uint32_t trace_site(struct trace *trace, const struct cpu_frame *start);

/* The site of a stack that has only this frame. */
uint32_t trace_call_alone(struct trace *trace, uintptr_t return_address);

/* Moves outward to the first frame that is not Tenure's, if it can. */
void trace_find_caller(struct trace *trace, struct cpu_frame *at);

/* Relies on nothing cached: libunwind walks every frame. */
uint32_t trace_site_slowly(struct trace *trace);

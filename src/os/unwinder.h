/* Walks frames with a private copy of libunwind. */
#pragma once

#include "os/cpu.h"

/* Call once. It is safe before any constructor has run. */
void os_unwinder_load(void);
bool os_unwinder_is_loaded(void);

struct os_frame {
    uintptr_t code; /* inside the instruction that made the call, or was interrupted */
    uintptr_t stack_pointer;
    uintptr_t saved[CPU_SAVED_REGISTERS]; /* those that calls preserve; 0 where not known */
};

/* Returns whether to go on. */
typedef bool os_frame_visitor(const struct os_frame *frame, void *argument);

/* Visits each frame of a stopped thread, innermost first and across signal frames. The first is
 * always visited; the walk may end anywhere after it. Needs os_faults_catch. */
void os_unwind(const ucontext_t *context, os_frame_visitor *visit, void *argument);

/* The same for the calling thread, which must be in a critical section. It takes microseconds for
 * each frame. */
void os_unwind_self(os_frame_visitor *visit, void *argument);

enum os_rule_kind {
    RULE_FROM_STACK_POINTER,
    RULE_FROM_FRAME_POINTER,
    RULE_OUTERMOST, /* or without unwind data */
    RULE_IRREGULAR, /* only libunwind can step from here */
};

/* How to get from a frame to its caller's. That one's stack pointer is `frame_bytes` above the
 * register named by the kind. */
struct os_frame_rule {
    uint32_t frame_bytes : 30, kind : 2;
    uint16_t frame_pointer_depth; /* how far below it the frame pointer was saved, or 0 */
    uint16_t module;              /* for the caller's use */
};

/* Asks libunwind for the rule at this address. Needs a critical section. */
struct os_frame_rule os_unwind_rule(uintptr_t code);

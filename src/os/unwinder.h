/* Walks frames with a private copy of libunwind. */
#pragma once

#include "os/recipe.h"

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

/* The same for the calling thread, from one of its frames or else from here. It takes microseconds
 * for each frame. This and the rest need a critical section. */
void os_unwind_self(const struct cpu_frame *from, os_frame_visitor *visit, void *argument);

enum os_learning {
    LEARNT_RECIPE,
    LEARNT_OUTERMOST, /* or without unwind data */
    LEARNT_NOTHING,   /* only libunwind can step from here */
};

/* These ask libunwind how to step from an address. The first leaves out the saved registers other
 * than the frame pointer. */
enum os_learning os_unwind_learn(uintptr_t code, struct os_recipe *recipe);
bool os_unwind_learn_whole(uintptr_t code, struct os_recipe *recipe);

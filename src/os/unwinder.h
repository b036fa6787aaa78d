/* Walks the frames of stopped threads with a private copy of libunwind. */
#ifndef TENURE_OS_UNWINDER_H
#define TENURE_OS_UNWINDER_H

#include <ucontext.h>

#include "base/bits.h"

/* Call from the constructor, where the loader's lock is safe to take. */
bool os_unwinder_load(void);

/* Visits the stack pointer of each frame, innermost first and across signal frames. The first is
 * always visited; the walk may end anywhere after it. Needs os_faults_catch. */
void os_unwind(const ucontext_t *context, void (*visit)(uintptr_t stack_pointer));

#endif

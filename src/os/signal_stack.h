/* Each thread may have one signal stack of Tenure's, which it keeps until it exits. */
#pragma once

#include <signal.h>

#include "base/bits.h"

/* Call once, before the others. */
void os_signal_stacks_prepare(void);

/* Gives it to the calling thread if that has no other, so that it can hear of its own overflow. */
void os_signal_stack_give(void);

/* A stop uses a thread's signal stack, as runtimes with tiny stacks need. So if the program has
 * just set up one that is too small for this processor's registers, ours stands in for it. */
void os_signal_stack_note(const stack_t *stack);

/* Turns the kernel's answer about the calling thread into what the program has set. */
void os_signal_stack_report(stack_t *stack);

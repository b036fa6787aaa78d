/* Stacks that are no roots, the helper threads that run on them, and recovery from unreadable
 * pages. They need the pause lock. */
#pragma once

#include <ucontext.h>

#include "base/bits.h"

/* Maps the stacks ahead of need, which is likeliest when memory has run out. */
bool os_side_stacks_prepare(size_t helpers);

/* Calls `work` with every signal blocked, on a stack that is big enough however small the caller's
 * is. `caller` holds the registers and signal mask that the program left. */
typedef void os_side_work(const ucontext_t *caller, void *argument);
void os_side_stack_run(os_side_work *work, void *argument);

/* Signals stay blocked until this is called. A handler may never return, so hold no lock by then.
 */
void os_side_stack_unmask(void);

/* os_try needs these around it. They replace the program's fault handlers, so the world must be
 * stopped in between. */
bool os_faults_catch(void);
void os_faults_restore(void);

/* Returns 0 if `work` ran to its end, or else the last byte of the page that it could not read. */
uintptr_t os_try(void (*work)(void *), void *argument);

/* Helpers exist only within one pause, so neither the program nor fork ever meets them. They share
 * the caller's thread-local variables, and must not use those or call into libc. They are numbered
 * from 1. */
bool os_helper_start(size_t number, int (*work)(void *), void *argument);
void os_helper_join(size_t number);
void os_yield(void);

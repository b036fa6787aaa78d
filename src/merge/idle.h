/* Brings on merging in a process that may never call the allocator again. Frees set a timer, whose
 * signal has the main thread take a step. It runs only while there may be something to gain, since
 * each signal can cut short a raw system call. */
#pragma once

#include "base/bits.h"

/* The token of the timer's requests. No request from outside has its kind. */
#define MERGE_IDLE_TOKEN (UINT32_C(1) << 31)

/* Call from the constructor, once requests are served. */
void merge_idle_start(void);
/* Sets the timer if it should be running: in a forked child, or after merge_idle_stop. */
void merge_idle_resume(void);

/* These need the pause lock. */
void merge_idle_tick(void);
void merge_idle_stop(void);

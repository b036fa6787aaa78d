/* glibc's description of a thread, which lies at its thread pointer. This thread block and the
 * stack below it outlast the thread, in a cache. Fields are recognised by their values, since their
 * offsets differ between releases. */
#pragma once

#include "os/cpu.h"

enum { OS_THREAD_BLOCK_ALIGNMENT = 64 };

struct os_thread_block {
    uintptr_t stack_start, stack_end; /* guard and thread block included; 0 for the main thread */
    uintptr_t storage_table;          /* points into the block that lists its dynamic TLS */
    bool can_be_joined;               /* it is neither joined nor detached */
};

/* Call once from the constructor. */
void os_thread_blocks_prepare(void);

/* Whether an address is in the thread block at `thread_pointer`, or in its static TLS. */
bool os_thread_storage_holds(uintptr_t thread_pointer, uintptr_t address);

/* Both of these may fault. */
bool os_thread_block_is_at(uintptr_t address);
struct os_thread_block os_thread_block_read(uintptr_t address);

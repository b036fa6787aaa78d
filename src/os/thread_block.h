/* glibc's description of a thread, which lies at its thread pointer. This thread block and the
 * stack below it outlast the thread, in a cache. Its fields differ between releases, so we use only
 * those that glibc describes to debuggers, and those that can be recognised by their values. */
#pragma once

#include "os/cpu.h"

enum { OS_THREAD_BLOCK_ALIGNMENT = 64 };

struct os_thread_block {
    uintptr_t stack_start, stack_end; /* guard and thread block included; 0 for the main thread */
    uintptr_t storage_table;          /* points into the block that lists its dynamic TLS */
};

/* Call once from the constructor. */
void os_thread_blocks_prepare(void);

/* If not, no thread has a stack or a fate. */
bool os_thread_blocks_are_understood(void);

/* Whether an address is in the thread block at `thread_pointer`, or in its static TLS. */
bool os_thread_storage_holds(uintptr_t thread_pointer, uintptr_t address);

/* The rest may fault. */
bool os_thread_block_is_at(uintptr_t address);
struct os_thread_block os_thread_block_read(uintptr_t address);

/* Told by which of glibc's lists the block is on. */
enum os_thread_fate {
    THREAD_FORGOTTEN, /* it ran on the program's memory, which is the program's again */
    THREAD_UNJOINED,
    THREAD_CACHED, /* joined or detached, and its stack waits for another thread */
};

/* Starts as zero in each stop. It shortens the walks along the lists. */
struct os_thread_memo {
    const void *link;
    enum os_thread_fate fate;
};

enum os_thread_fate os_thread_fate_of(uintptr_t address, struct os_thread_memo *memo);

/* glibc's record of a thread, which lies at its thread pointer. The record and the stack below it
 * outlast the thread, in a cache. Fields are recognised by their values, since their offsets differ
 * between releases. */
#ifndef TENURE_OS_THREAD_BLOCK_H
#define TENURE_OS_THREAD_BLOCK_H

#include "os/cpu.h"

enum { OS_THREAD_BLOCK_ALIGNMENT = 64 };

/* No record is longer. */
#define OS_THREAD_BLOCK_BYTES PAGE_BYTES

struct os_thread_block {
    uintptr_t stack_start, stack_end; /* guard and record included; 0 for the main thread */
    uintptr_t storage_table;          /* points into the block that lists its dynamic TLS */
    bool can_be_joined;               /* it is neither joined nor detached */
};

/* Call once from the constructor. */
void os_thread_blocks_prepare(void);

/* The static thread-local storage below each record. */
size_t os_thread_storage_bytes(void);

/* Whether a record starts here. Both of these may fault. */
static inline bool os_thread_block_is_at(uintptr_t address) {
    const uintptr_t *words = (const uintptr_t *)address;
    return words[0] == address && words[CPU_THREAD_SELF_WORD] == address;
}

struct os_thread_block os_thread_block_read(uintptr_t address);

#endif

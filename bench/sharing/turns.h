/* Runs threads one at a time, a few allocator calls each, in the same order on every run. */
#ifndef TENURE_BENCH_TURNS_H
#define TENURE_BENCH_TURNS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Counts `calls_each` calls a thread, after as many to warm up. `work` gets its thread's number,
 * and must go on calling the allocator for as long as turns_continue(). */
void turns_run(void (*work)(size_t thread), size_t threads, size_t calls_each);
bool turns_continue(void);

/* A turn may end at the start of either of these, and at turns_yield, but nowhere else. */
void *turns_malloc(size_t size);
void turns_free(void *block);
void turns_yield(void);

/* The time as it would be if every thread had a core. */
uint64_t turns_nanoseconds(void);

#endif

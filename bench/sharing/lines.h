/* Which threads hold each cache line, and which took each lock last. */
#ifndef TENURE_BENCH_LINES_H
#define TENURE_BENCH_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_THREADS = 64 };

/* The thread's own bit during a call to the allocator, and otherwise 0, when nothing is noted. Only
 * one thread at a time may have it set. */
extern _Thread_local uint64_t lines_user;

/* Accesses are followed from the start, and counted while this is set. */
extern bool lines_counting;
extern size_t lines_shared_locks, lines_shared_writes;

void lines_note_read(const volatile void *start, size_t size);
void lines_note_write(const volatile void *start, size_t size, const void *return_address);
void lines_note_lock(const volatile void *lock, const void *return_address);

/* Prints the most shared locks and lines, and the code that is to blame. */
void lines_list(double thousands_of_calls);

#endif

/* The memory that processes really cost, also when they share pages or have merged them. */
#ifndef TENURE_BENCH_FOOTPRINT_H
#define TENURE_BENCH_FOOTPRINT_H

#include <stddef.h>
#include <sys/types.h>

/* The sum of their PSS and their page tables. A file of merged pages counts whole: PSS leaves out
 * the parts of it that no page table holds at the moment, but they take memory all the same. So do
 * the unmapped parts of huge pages, which only root can count. */
size_t footprint_bytes(const pid_t processes[], size_t count);
size_t footprint_own_bytes(void);

/* Records MiB, as a lower bound if the unmapped parts of huge pages could not be counted. */
void footprint_record(const char *phase, size_t bytes);
void footprint_record_own(void);

#endif

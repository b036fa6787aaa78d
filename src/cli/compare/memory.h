/* The memory that some processes hold between them, with each page counted once. */
#ifndef TENURE_CLI_COMPARE_MEMORY_H
#define TENURE_CLI_COMPARE_MEMORY_H

#include "cli/compare/processes.h"

/* What costs more to measure, as bits. */
enum { MEMORY_MERGED = 1, MEMORY_SPLIT = 2 };

/* Private memory: in Tenure's heap and tables, and anywhere else. */
struct memory_split {
    size_t heap, elsewhere;
};

struct memory {
    size_t bytes;
    size_t high_water;  /* the greatest RSS that any one of them has had */
    bool has_aliases;   /* one has pages at several addresses, so its RSS says too much */
    bool is_partial;    /* one ended meanwhile, and its share of pages that live on is missing */
    bool is_overstated; /* one keeps secret what it shares, so that was counted again */
    struct memory_split split; /* with MEMORY_SPLIT */
};

/* Reads only the kernel's counters, unless a process has shared memory or a relative by fork, or
 * there are extras. Then its page tables are walked, which takes milliseconds a gigabyte. */
struct memory memory_measure(struct processes processes, unsigned extras);

#endif

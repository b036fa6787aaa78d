/* The records that say how the heap was used over time. Snapshots and tallies both hold them, so
 * they follow the rules of docs/snapshot.md. */
#pragma once

#include <stdint.h>

/* `bytes` are those requested, or else the usable ones outside audit mode. */
struct snapshot_amount {
    uint64_t bytes, blocks;
};

static inline void amount_add(struct snapshot_amount *sum, struct snapshot_amount amount) {
    sum->bytes += amount.bytes;
    sum->blocks += amount.blocks;
}

/* Amounts wrap around, so adding this takes the amount away. */
static inline struct snapshot_amount amount_negated(struct snapshot_amount amount) {
    return (struct snapshot_amount){-amount.bytes, -amount.blocks};
}

/* Stacks share their outer frames. `offset` is an address as the module's ELF file has it, and lies
 * inside the calling instruction: 1 has already been taken from the return address. Without a
 * module it is an address in the process, or 0 to stand for outer frames that were left out. */
struct snapshot_frame {
    uint32_t caller; /* a lower index than this frame's own; 0 for the outermost */
    uint32_t module;
    uint64_t offset;
};

enum snapshot_allocator {
    BY_MALLOC,
    BY_CALLOC,
    BY_REALLOC,
    BY_MEMALIGN,
    BY_NEW,
    BY_NEW_ARRAY,
    BY_NEW_NOTHROW,
    BY_NEW_ARRAY_NOTHROW,
    BY_NEW_ALIGNED,
    BY_NEW_ARRAY_ALIGNED,
    BY_NEW_ALIGNED_NOTHROW,
    BY_NEW_ARRAY_ALIGNED_NOTHROW,
    BY_MMAP,
};

enum usage {
    USAGE_IN_USE,
    USAGE_PEAK,      /* in use when the whole heap was at its largest */
    USAGE_ALLOCATED, /* ever; realloc frees one block and allocates another */
    USAGE_TEMPORARY, /* freed before the thread's next allocation */
    USAGE_MAPPED,    /* by the program itself, and accessible; `blocks` are ranges */
    USAGE_RECLAIMED, /* by the collector */
    USAGE_COUNT
};

struct snapshot_history {
    struct snapshot_amount usage[USAGE_COUNT];
    uint64_t peak_nanoseconds;
    uint64_t error_bytes;       /* the most by which several threads can have put the peak out */
    uint64_t point_nanoseconds; /* the length of each of the timeline's intervals */
};

enum { POINT_SITES = 8 };

/* The moment of an interval at which the heap was largest. */
struct snapshot_point {
    uint64_t bytes;
    uint64_t mapped_bytes;        /* the most at any moment of the interval */
    uint32_t frames[POINT_SITES]; /* of large sites, in no order */
    uint64_t site_bytes[POINT_SITES];
};

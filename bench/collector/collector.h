/* The only difference between the two builds of the collector benchmark. Nothing is ever freed. */
#ifndef TENURE_BENCH_COLLECTOR_H
#define TENURE_BENCH_COLLECTOR_H

#ifdef USE_LIBGC
#define GC_THREADS /* redirects pthread_create, so that libgc knows of each thread */
#include <gc.h>
#endif

#include "../common.h"

#ifdef USE_LIBGC

enum { CAN_BE_INSPECTED = 0 };

static inline void *allocate(size_t size) { return checked(GC_malloc(size)); }

/* Records a pause in the form of Tenure's log, where a full collection is of generation 2. */
static inline void record_pause(GC_EventType event) {
    static double start;
    if (event == GC_EVENT_START) start = seconds_now();
    if (event == GC_EVENT_END) record("generation=2 pause_us=%.0f", (seconds_now() - start) * 1e6);
}

static inline void collector_start(void) {
    GC_INIT();
    GC_set_on_collection_event(record_pause);
}

#else

enum { CAN_BE_INSPECTED = 1 };

static inline void *allocate(size_t size) { return checked(malloc(size)); }
static inline void collector_start(void) {}

#endif

/* The live data is a table of items, which a workload keeps making and dropping. */
struct workload {
    const char *name;
    size_t threads;
    size_t item_bytes; /* on average */
    void *(*make)(uint64_t *random);
    uint64_t (*check)(const void *item);
    /* Allocates about item_bytes, and may store into the table. Returns part of the checksum. */
    uint64_t (*step)(const struct workload *workload, void **table, size_t count, uint64_t *random);
};

/* Ends with an entry whose name is NULL. */
extern const struct workload workloads[];

#endif

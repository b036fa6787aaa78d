/* Numbered records of one size in an area, which never move. Each starts with a heap address, or 0.
 * The caller holds objects_lock, or has stopped the world. */
#ifndef TENURE_GC_RECORD_POOL_H
#define TENURE_GC_RECORD_POOL_H

#include "os/area.h"

/* What every record starts with. */
struct record_head {
    uintptr_t target;
    uint32_t next; /* among the unused records, and otherwise the owner's to use */
};

struct record_pool {
    enum area_name area, age_area;
    size_t record_bytes;
    char *records;
    uint8_t *ages; /* for each group of records, a generation that no target is younger than */
    uint32_t last, first_unused; /* no record has the number 0 */
};

static inline void *record_at(const struct record_pool *pool, uint32_t number) {
    return pool->records + number * pool->record_bytes;
}

/* Returns the number of a record that is zero but for its target, or 0 if memory has run out. */
uint32_t record_new(struct record_pool *pool, uintptr_t target);
void record_delete(struct record_pool *pool, uint32_t number);

/* Visits the records whose targets the running collection may have condemned. */
void records_visit(struct record_pool *pool, void (*visit)(uint32_t number));

/* Call at most once in a collection, after the last visit. */
void records_age(struct record_pool *pool);

#endif

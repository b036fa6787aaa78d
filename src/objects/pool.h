/* Numbered entries of one size in an area, which never move. Each starts with a heap address, or 0.
 * The caller holds objects_lock, or has stopped the world. */
#pragma once

#include "os/area.h"

/* What every entry starts with. */
struct entry_head {
    uintptr_t target;
    uint32_t next; /* among the unused entries, and otherwise the owner's to use */
};

struct pool {
    enum area_name area, age_area;
    size_t entry_bytes;
    char *entries;
    uint8_t *ages; /* for each group of entries, a generation that no target is younger than */
    uint32_t last, first_unused; /* no entry has the number 0 */
};

static inline void *pool_entry(const struct pool *pool, uint32_t number) {
    return pool->entries + number * pool->entry_bytes;
}

/* Returns the number of an entry that is zero but for its target, or 0 if memory has run out. */
uint32_t pool_add(struct pool *pool, uintptr_t target);
void pool_remove(struct pool *pool, uint32_t number);

/* Visits at least the entries whose targets are of this generation or a younger one. */
void pool_visit(struct pool *pool, unsigned generation,
                void (*visit)(uint32_t number, void *argument), void *argument);
/* Call at most once in a collection, after the last visit. */
void pool_age(struct pool *pool);

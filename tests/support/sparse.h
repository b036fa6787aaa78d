/* A cache that has lost most of its entries: pages worth merging, whose contents can be checked. */
#ifndef TESTS_SUPPORT_SPARSE_H
#define TESTS_SUPPORT_SPARSE_H

#include "common.h"

/* This many leave too little waste for compaction to start by itself. */
enum { FEW_ENTRIES = 10000 };

struct entry {
    unsigned char *bytes; /* NULL once evicted */
    uint16_t size;
    unsigned char value; /* of every byte */
};

struct cache {
    struct entry *entries, *end;
};

#define FOR_EACH_SLOT(entry, cache) \
    for (struct entry * (entry) = (cache).entries; (entry) < (cache).end; (entry)++)
#define FOR_EACH_ENTRY(entry, cache) \
    FOR_EACH_SLOT(entry, cache)      \
        if ((entry)->bytes)

static inline void entry_rewrite(struct entry *entry) {
    entry->value = entry->value % 255 + 1;
    memset(entry->bytes, entry->value, entry->size);
}

static inline void entry_fill(struct entry *entry) {
    entry->bytes = touched(entry->size);
    entry_rewrite(entry);
}

static inline void entry_check(const struct entry *entry) {
    REQUIRE(is_all(entry->bytes, entry->value, entry->size), "the entry at %p has changed",
            (void *)entry->bytes);
}

static inline void entry_evict(struct entry *entry) {
    entry_check(entry);
    free(entry->bytes);
    entry->bytes = NULL;
}

static inline struct cache cache_new(long count) {
    struct entry *entries = map_anonymous(count * sizeof *entries, MAP_PRIVATE);
    struct cache cache = {entries, entries + count};
    unsigned seed = 1;
    FOR_EACH_SLOT(entry, cache) {
        *entry = (struct entry){NULL, 100 + rand_r(&seed) % 201, rand_r(&seed) % 255};
        entry_fill(entry);
    }
    return cache;
}

/* Keeps a random tenth. */
static inline struct cache cache_thin(struct cache cache) {
    unsigned seed = 2;
    FOR_EACH_SLOT(entry, cache) {
        if (rand_r(&seed) % 10 && entry->bytes) entry_evict(entry);
    }
    return cache;
}

static inline void cache_check(struct cache cache) {
    FOR_EACH_ENTRY(entry, cache) entry_check(entry);
}

static inline void cache_rewrite(struct cache cache) {
    cache_check(cache);
    FOR_EACH_ENTRY(entry, cache) entry_rewrite(entry);
}

#endif

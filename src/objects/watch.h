/* A watch ties a block to its weak handles and its finalizer. Everything here needs objects_lock.
 */
#pragma once

#include "objects/annotate.h"
#include "objects/pool.h"

struct watch {
    struct entry_head head; /* the block, and the next watch in the finalizer queue */
    uint32_t *annotation;   /* A block that is being freed can no longer be looked up. */
    uint32_t first_weak_handle;
    bool is_queued;
    void (*finalize)(void *object);
};
INTERNAL struct pool watches;

static inline struct watch *watch_at(uint32_t number) { return pool_entry(&watches, number); }

/* The number of the block's watch, made if need be, or 0 when memory has run out. */
uint32_t watch_ensure(struct block block);

/* Deletes the watch if it has no more work. */
void watch_review(uint32_t number);

/* The life of a watch. Everything here needs objects_lock or a stopped world. */
#ifndef TENURE_GC_WATCH_H
#define TENURE_GC_WATCH_H

#include "gc/note.h"

static inline struct watch *watch_at(uint32_t number) { return record_at(&watches, number); }

/* The number of the block's watch, made if need be, or 0 when memory has run out. */
uint32_t watch_ensure(struct noted_block block);

/* Deletes the watch if it has no more work. */
void watch_review(uint32_t number);

#endif

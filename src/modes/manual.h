/* Manual mode's common cases, for preload/ to inline. */
#pragma once

#include "heap/cache.h"
#include "heap/safety.h"

/* Takes NULL too. */
ALWAYS_INLINE void *manual_hand_out(void *slot) {
    if (LIKELY(slot)) *safety_key_place(slot) = 0;
    return slot;
}

/* Returns NULL if the bin is empty. */
ALWAYS_INLINE void *manual_pop(size_t size_class) { return manual_hand_out(cache_pop(size_class)); }

/* For a slot that has passed the checks. */
ALWAYS_INLINE void manual_push(size_t size_class, void *slot) {
    *safety_key_place(slot) = safety_key(slot);
    if (LIKELY(cache_push(size_class, slot)))
        cache_count_frees(1);
    else
        cache_flush_and_push(size_class, slot);
}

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

/* If `is_checked`, declines a keyed slot that may be free already: the last to be freed
 * is known even if the program has written over its key. */
ALWAYS_INLINE bool manual_push(size_t size_class, void *slot, bool is_checked) {
    struct cache *cache = thread_cache;
    struct bin *bin = &cache->bins[size_class];
    void **top = bin->top;
    if (is_checked && UNLIKELY(safety_suspects(slot))) return false;
    if (is_checked && UNLIKELY(*top == slot)) return false;
    safety_set_key(slot);
    if (LIKELY(bin_push(bin, top, slot)))
        cache_count_frees(cache, 1);
    else
        cache_flush_and_push(size_class, slot);
    return true;
}

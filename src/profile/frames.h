/* Every stack seen so far, as a tree of frames. A site is the number of its innermost frame.
 *
 * Frames are found through a chained hash table, without a lock. A chain always leads to lower
 * numbers, so a reader that meets a rehash may miss a frame but cannot loop; it then looks again
 * under the lock. */
#pragma once

#include "profile/modules.h"

enum {
    NO_FRAME,      /* the caller of an outermost frame; as a site, a stack that is not known */
    FRAME_OMITTED, /* the caller of frames whose own callers were left out */
    FRAME_OWN,     /* the site of what the C library allocates for Tenure */
    FIRST_FRAME,
};

enum { PLACE_MODULE_SHIFT = 48 };

struct frame {
    uint64_t place; /* a module's number and an offset in it */
    uint32_t caller, next;
};

struct frames {
    struct frame *list;
    uint32_t *buckets;
    size_t mask, count;
};

INTERNAL struct frames frames;

bool frames_prepare(void);

ALWAYS_INLINE uint64_t place_of(unsigned module, uintptr_t address) {
    uint64_t offset = (address - (module ? LOAD(modules[module].bias) : 0)) &
                      ((UINT64_C(1) << PLACE_MODULE_SHIFT) - 1);
    return (uint64_t)module << PLACE_MODULE_SHIFT | offset;
}

ALWAYS_INLINE uint32_t *frames_bucket(uint32_t caller, uint64_t place, size_t mask) {

    /* Frames that were made together are used together, so their buckets lie close too. */
    return &frames.buckets[(hash_bits(place, 32) + caller) & mask];
}

ALWAYS_INLINE uint32_t frames_find(uint32_t caller, uint64_t place) {
    size_t mask = __atomic_load_n(&frames.mask, __ATOMIC_ACQUIRE);
    uint32_t number = __atomic_load_n(frames_bucket(caller, place, mask), __ATOMIC_ACQUIRE);
    while (number && (frames.list[number].place != place || frames.list[number].caller != caller))
        number = __atomic_load_n(&frames.list[number].next, __ATOMIC_ACQUIRE);
    return number;
}

uint32_t frames_add(uint32_t caller, uint64_t place);

/* When there is no room for another frame, the stack starts afresh from FRAME_OMITTED, whose
 * callees have room kept for them; and failing that it is FRAME_OMITTED. */
ALWAYS_INLINE uint32_t frames_intern(uint32_t caller, uint64_t place) {
    uint32_t number = frames_find(caller, place);
    return LIKELY(number) ? number : frames_add(caller, place);
}

/* The same for an address whose module has yet to be found. */
uint32_t frames_intern_code(uint32_t caller, uintptr_t code);

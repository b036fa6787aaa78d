/* Slot sizes: every multiple of 16 up to 256, then eight steps to each doubling up to 8 KB, then
 * four. Class 0 stands for memory that is not in an arena. */
#pragma once

#include "base/bits.h"

enum {
    MIN_ALIGNMENT = 16,
    CLASS_COUNT = 85, /* the last is 1 MB, the highest threshold of the large object heap */
    MAX_SLOT_BYTES = 1 << 20,
};

INTERNAL uint32_t class_slot_bytes[CLASS_COUNT];
INTERNAL uint8_t class_of_granules[MAX_SLOT_BYTES / MIN_ALIGNMENT + 1];

/* Prepares size_class_of for sizes up to this one. */
void size_classes_init(size_t largest);

ALWAYS_INLINE size_t size_class_of(size_t size) {
    return class_of_granules[(size + MIN_ALIGNMENT - 1) / MIN_ALIGNMENT];
}

/* A block that realloc has to move to grow will probably grow again. From this size, where copying
 * starts to cost, it gets a quarter more than it had, if that is more than it asks for. */
enum { HEADROOM_FROM_BYTES = 512 };

ALWAYS_INLINE size_t size_with_headroom(size_t old_bytes, size_t size) {
    return size > old_bytes && old_bytes >= HEADROOM_FROM_BYTES
               ? max_size(size, old_bytes + old_bytes / 4)
               : size;
}

/* Whether a block resized to `size` should leave its slot for a smaller one. Headroom, rounded up
 * to a class, must not count as waste. */
ALWAYS_INLINE bool slot_is_wasteful(size_t slot_bytes, size_t size) {
    return size + (size < HEADROOM_FROM_BYTES ? size / 4 : size / 2) + MIN_ALIGNMENT < slot_bytes;
}

#include "heap/size_class.h"

#include <string.h>

/* Beyond this a slot's unused tail is mostly untouched pages, and fewer classes cache better. */
#define FINE_STEPS_END (8 * KIB)

uint32_t class_slot_bytes[CLASS_COUNT];
BULKY uint8_t class_of_granules[MAX_SLOT_BYTES / MIN_ALIGNMENT + 1];

static size_t next_slot_bytes(size_t bytes) {
    size_t doubling = (size_t)1 << highest_bit(bytes | 1);
    return bytes + max_size(MIN_ALIGNMENT, doubling / (bytes < FINE_STEPS_END ? 8 : 4));
}

void size_classes_init(size_t largest) {
    size_t granules = 0;
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        size_t previous = class_slot_bytes[size_class - 1], bytes = next_slot_bytes(previous);
        class_slot_bytes[size_class] = (uint32_t)bytes;
        if (previous >= largest) continue;
        size_t end = bytes / MIN_ALIGNMENT + 1;
        memset(class_of_granules + granules, (int)size_class, end - granules);
        granules = end;
    }
}

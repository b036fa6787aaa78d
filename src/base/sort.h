/* A heap sort, since qsort may allocate. */
#pragma once

#include "base/bits.h"

struct sort_item {
    uint64_t key, value;
};

static inline void sort_sift(struct sort_item *items, size_t parent, size_t count) {
    struct sort_item sinking = items[parent];
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && items[child + 1].key > items[child].key;
        if (items[child].key <= sinking.key) break;
        items[parent] = items[child];
    }
    items[parent] = sinking;
}

/* Lowest key first. */
static inline void sort_items(struct sort_item *items, size_t count) {
    for (size_t parent = count / 2; parent--;) sort_sift(items, parent, count);
    while (count > 1) {
        struct sort_item highest = items[0];
        items[0] = items[--count];
        items[count] = highest;
        sort_sift(items, 0, count);
    }
}

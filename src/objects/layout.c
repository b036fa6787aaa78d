#include "objects/layout.h"

#include <stdlib.h>
#include <string.h>

#include "os/area.h"

#define MAX_AREA_BYTES (sizeof(size_t) << ANNOTATION_NUMBER_BITS)

struct lock objects_lock;

size_t layout_area_bytes;

static int compare_offsets(const void *first, const void *second) {
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    return (a > b) - (a < b);
}

static struct tenure_layout *reserve(size_t count) {
    struct tenure_layout *layout = NULL;
    lock_acquire(&objects_lock);
    size_t start = max_size(layout_area_bytes, sizeof(size_t));
    size_t end = start + sizeof *layout + min_size(count, MAX_AREA_BYTES) * sizeof(size_t);
    if (end <= MAX_AREA_BYTES && os_area_grow(AREA_LAYOUTS, end)) {
        STORE(layout_area, os_area_start(AREA_LAYOUTS));
        layout = (void *)(layout_area + start);
        __atomic_store_n(&layout_area_bytes, end, __ATOMIC_RELEASE);
    }
    lock_release(&objects_lock);
    return layout;
}

struct tenure_layout *layout_new(size_t size, const size_t *offsets, size_t count) {
    struct tenure_layout *layout = reserve(count);
    if (!layout) return NULL;
    *layout = (struct tenure_layout){layout, size, 0};
    if (count) memcpy(layout->offsets, offsets, count * sizeof *offsets);
    qsort(layout->offsets, count, sizeof *offsets, compare_offsets);
    for (size_t index = 0; index < count; index++)
        if (!index || layout->offsets[index] != layout->offsets[layout->count - 1])
            layout->offsets[layout->count++] = layout->offsets[index];
    return layout;
}

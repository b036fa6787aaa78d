/* Layouts: where the references are in an object from tenure_new. They last for ever. */
#ifndef TENURE_GC_LAYOUT_H
#define TENURE_GC_LAYOUT_H

#include "os/lock.h"

struct tenure_layout {
    const struct tenure_layout *self; /* tells a layout from any other address */
    size_t size, count;
    size_t offsets[]; /* ascending */
};

/* Guards layouts, notes, watches and handles. After the collector's lock, before the heap's. */
INTERNAL struct lock objects_lock;

/* NULL until the first layout is made. */
INTERNAL char *layout_area;
INTERNAL size_t layout_area_bytes;

/* The offsets must have been checked. Returns NULL when memory has run out. */
struct tenure_layout *layout_new(size_t size, const size_t *offsets, size_t count);

ALWAYS_INLINE bool layout_is_valid(const struct tenure_layout *layout) {
    size_t bytes = __atomic_load_n(&layout_area_bytes, __ATOMIC_ACQUIRE);
    size_t offset = (uintptr_t)layout - (uintptr_t)LOAD(layout_area);
    return offset < bytes && offset % sizeof(size_t) == 0 && layout->self == layout;
}

bool layout_has_reference_at(const struct tenure_layout *layout, size_t offset);

/* A layout's number is its place in the area. None has the number 0. */
enum { LAYOUT_NUMBER_BITS = 28 };

static inline uint32_t layout_number(const struct tenure_layout *layout) {
    return (uint32_t)((size_t)((const char *)layout - layout_area) / sizeof(size_t));
}

ALWAYS_INLINE const struct tenure_layout *layout_numbered(uint32_t number) {
    return number ? (const void *)(layout_area + number * sizeof(size_t)) : NULL;
}

#endif

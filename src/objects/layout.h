/* Layouts: where the references are in an object from tenure_new. They last for ever. */
#pragma once

#include "gc/annotation.h"

/* Guards layouts, annotations, watches and handles. See runtime/fork.c for the order. */
INTERNAL struct lock objects_lock;

INTERNAL size_t layout_area_bytes;

/* The offsets must have been checked. Returns NULL when memory has run out. */
struct tenure_layout *layout_new(size_t size, const size_t *offsets, size_t count);

ALWAYS_INLINE bool layout_is_valid(const struct tenure_layout *layout) {
    size_t bytes = __atomic_load_n(&layout_area_bytes, __ATOMIC_ACQUIRE);
    size_t offset = (uintptr_t)layout - (uintptr_t)LOAD(layout_area);
    return offset < bytes && offset % sizeof(size_t) == 0 && layout->self == layout;
}

static inline uint32_t layout_number(const struct tenure_layout *layout) {
    return (uint32_t)((size_t)((const char *)layout - layout_area) / sizeof(size_t));
}

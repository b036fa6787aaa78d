/* A block's annotation says what the program has declared about it through <tenure.h>. It is 0 for
 * a plain block, and an arena has none at all until one of its blocks needs one. objects/ writes
 * them; this is what the marker reads.
 *
 * It holds the number of the block's layout or, for a block with weak handles or a finalizer, that
 * of a watch, which leads to the layout's in turn. */
#pragma once

#include "heap/block.h"

enum {
    ANNOTATION_NUMBER_BITS = 28,
    ANNOTATION_WATCHED = 1 << ANNOTATION_NUMBER_BITS,
    ANNOTATION_NUMBER = ANNOTATION_WATCHED - 1,
    /* These two last for one full collection. */
    ANNOTATION_PINNED = ANNOTATION_WATCHED << 1,
    ANNOTATION_MOVED = ANNOTATION_WATCHED << 2, /* and its first word says where to */
};

/* Where the references are in an object from tenure_new. */
struct tenure_layout {
    const struct tenure_layout *self; /* tells a layout from any other address */
    size_t size, count;
    size_t offsets[]; /* ascending */
};

/* A layout's number is its place in this area, in words, and never 0. NULL until the first. */
INTERNAL char *layout_area;
/* The number of each watched block's layout, by the number of its watch. */
INTERNAL uint32_t *watched_layouts;

ALWAYS_INLINE const struct tenure_layout *annotation_layout(uint32_t annotation) {
    uint32_t number = annotation & ANNOTATION_NUMBER;
    if (annotation & ANNOTATION_WATCHED) number = watched_layouts[number];
    return number ? (const void *)(layout_area + number * sizeof(size_t)) : NULL;
}

/* NULL if there is no block, or its arena has no annotations. */
ALWAYS_INLINE uint32_t *block_annotation(struct block block) {
    if (UNLIKELY(!block.arena)) return block.large ? &block.large->annotation : NULL;
    uint32_t *annotations = __atomic_load_n(&block.arena->annotations, __ATOMIC_ACQUIRE);
    return annotations ? annotations + block.slot : NULL;
}

ALWAYS_INLINE const struct tenure_layout *block_layout(struct block block) {
    const uint32_t *annotation = block_annotation(block);
    return annotation ? annotation_layout(LOAD(*annotation)) : NULL;
}

/* Keeps a block where it is, if the running collection could move it. Takes NULL too. */
void annotation_pin(uint32_t *annotation);

bool layout_has_reference_at(const struct tenure_layout *layout, size_t offset);

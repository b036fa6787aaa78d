/* The free extents, by size: a good fit in constant time, however many there are.
 * Everything here needs the extents' lock. */
#pragma once

#include "heap/extent.h"

/* An extent's size and dirty_bytes must not change while it is listed. */
void free_lists_add(struct extent *extent);
void free_lists_remove(struct extent *extent);

/* Prefers any extent with dirty pages to one that would have to be faulted in. */
struct extent *free_lists_find(size_t size, size_t alignment);

/* Of the extents with dirty pages, the one that has gone longest unchanged; or NULL. */
struct extent *free_lists_longest_idle(void);

/* Makes an extent with dirty pages that one again. */
void free_lists_keep_longest_idle(struct extent *extent);

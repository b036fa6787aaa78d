#include "heap/free_lists.h"

/* One list for each size up to 31 pages, and sixteen to each doubling from there. */
enum { STEP_BITS = 4, LIST_COUNT = 512 };

/* How many extents of one list are tried before a list of larger ones is. */
enum { PROBES = 4 };

struct size_index {
    uint64_t occupied[LIST_COUNT / WORD_BITS];
    struct link *lists[LIST_COUNT];
};

static struct size_index clean, dirty;
static struct link *by_age;

static size_t list_of(size_t size) {
    size_t pages = size / PAGE_BYTES, shift = excess_over(highest_bit(pages), STEP_BITS);
    return (shift << STEP_BITS) + (pages >> shift);
}

void free_lists_add(struct extent *extent) {
    struct size_index *index = extent->dirty_bytes ? &dirty : &clean;
    size_t list = list_of(extent_size(extent));
    /* Those that could hold an arena go first, where the probes reach them. */
    if (extent->start % UNIT_BYTES == 0)
        list_prepend(&index->lists[list], &extent->by_size);
    else
        list_append(&index->lists[list], &extent->by_size);
    bits_set(index->occupied, list, list + 1);
    if (extent->dirty_bytes) list_append(&by_age, &extent->by_age);
    STORE(extents.idle_bytes, extents.idle_bytes + extent->dirty_bytes);
    extents.free_count++;
}

void free_lists_remove(struct extent *extent) {
    struct size_index *index = extent->dirty_bytes ? &dirty : &clean;
    size_t list = list_of(extent_size(extent));
    list_remove(&index->lists[list], &extent->by_size);
    if (!index->lists[list]) bits_clear(index->occupied, list, list + 1);
    if (extent->dirty_bytes) list_remove(&by_age, &extent->by_age);
    STORE(extents.idle_bytes, extents.idle_bytes - extent->dirty_bytes);
    extents.free_count--;
}

static struct extent *find_in(const struct size_index *index, size_t size, size_t alignment) {
    size_t list = list_of(size);
    for (; (list = bits_find(index->occupied, list, LIST_COUNT, true)) < LIST_COUNT; list++) {
        int probes = 0;
        LIST_FOR_EACH(link, index->lists[list]) {
            struct extent *extent = CONTAINER_OF(link, struct extent, by_size);
            if (align_up(extent->start, alignment) + size <= extent->end) return extent;
            if (++probes == PROBES) break;
        }
    }
    return NULL;
}

struct extent *free_lists_find(size_t size, size_t alignment) {
    struct extent *extent = find_in(&dirty, size, alignment);
    return extent ? extent : find_in(&clean, size, alignment);
}

struct extent *free_lists_longest_idle(void) {
    return by_age ? CONTAINER_OF(by_age, struct extent, by_age) : NULL;
}

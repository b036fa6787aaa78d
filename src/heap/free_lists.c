#include "heap/free_lists.h"

/* One list for each size up to 31 pages, and sixteen to each doubling from there. */
enum { STEP_BITS = 4, LIST_COUNT = 512 };

/* How many extents of one list are tried before a list of larger ones is. */
enum { PROBES = 4 };

/* Extents with no dirty page are listed apart from the others. */
enum condition { CLEAN, DIRTY, CONDITIONS };

static uint64_t occupied[CONDITIONS][LIST_COUNT / WORD_BITS];
static BULKY struct link *lists[LIST_COUNT][CONDITIONS];
static struct link *by_age;

static size_t list_of(size_t size) {
    size_t pages = size / PAGE_BYTES, shift = excess_over(highest_bit(pages), STEP_BITS);
    return (shift << STEP_BITS) + (pages >> shift);
}

void free_lists_add(struct extent *extent) {
    ASSERT_LOCKED(&extents.lock);
    enum condition condition = extent->dirty_bytes ? DIRTY : CLEAN;
    size_t list = list_of(extent_size(extent));
    /* Those that could hold an arena go first, where the probes reach them. */
    if (extent->start % UNIT_BYTES == 0)
        list_prepend(&lists[list][condition], &extent->by_size);
    else
        list_append(&lists[list][condition], &extent->by_size);
    bits_set(occupied[condition], list, list + 1);
    if (extent->dirty_bytes) list_append(&by_age, &extent->by_age);
    STORE(extents.idle_bytes, extents.idle_bytes + extent->dirty_bytes);
    extents.free_count++;
}

void free_lists_remove(struct extent *extent) {
    ASSERT_LOCKED(&extents.lock);
    enum condition condition = extent->dirty_bytes ? DIRTY : CLEAN;
    size_t list = list_of(extent_size(extent));
    list_remove(&lists[list][condition], &extent->by_size);
    if (!lists[list][condition]) bits_clear(occupied[condition], list, list + 1);
    if (extent->dirty_bytes) list_remove(&by_age, &extent->by_age);
    STORE(extents.idle_bytes, extents.idle_bytes - extent->dirty_bytes);
    extents.free_count--;
}

static struct extent *find_in(enum condition condition, size_t size, size_t alignment) {
    size_t list = list_of(size);
    for (; (list = bits_find(occupied[condition], list, LIST_COUNT, true)) < LIST_COUNT; list++) {
        int probes = 0;
        LIST_FOR_EACH(link, lists[list][condition]) {
            struct extent *extent = CONTAINER_OF(link, struct extent, by_size);
            if (align_up(extent->start, alignment) + size <= extent->end) return extent;
            if (++probes == PROBES) break;
        }
    }
    return NULL;
}

struct extent *free_lists_find(size_t size, size_t alignment) {
    ASSERT_LOCKED(&extents.lock);
    struct extent *extent = find_in(DIRTY, size, alignment);
    return extent ? extent : find_in(CLEAN, size, alignment);
}

struct extent *free_lists_longest_idle(void) {
    return by_age ? CONTAINER_OF(by_age, struct extent, by_age) : NULL;
}

void free_lists_keep_longest_idle(struct extent *extent) {
    list_remove(&by_age, &extent->by_age);
    list_prepend(&by_age, &extent->by_age);
}

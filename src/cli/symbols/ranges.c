#include "cli/symbols/ranges.h"

#include <stdlib.h>

#include "cli/support.h"

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, void *item) {
    /* The linker leaves the code that it discards at address 0. */
    if (start && start < end)
        APPEND(ranges->entries, ranges->count, (struct range){start, end, item});
}

static int by_start(const void *first, const void *second) {
    const struct range *a = first, *b = second;
    return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->end, b->end);
}

void ranges_sort(struct ranges *ranges) {
    if (ranges->count) qsort(ranges->entries, ranges->count, sizeof *ranges->entries, by_start);
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address) {
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->entries[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < ranges->entries[low - 1].end ? &ranges->entries[low - 1] : NULL;
}

/* glibc's statistics and tuning calls. Large blocks count as part of the heap, so that `uordblks`
 * alone gives the bytes in use, and nothing counts as separately mapped. */
#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>

#include "heap/heap.h"
#include "heap/purge.h"
#include "runtime/own_malloc.h"

static struct mallinfo2 summarise(const struct heap_usage *usage) {
    size_t used = usage->small_bytes + usage->large_bytes;
    size_t held = max_size(usage->dirty_bytes, used + usage->cached_bytes);
    return (struct mallinfo2){.arena = held,
                              .ordblks = usage->free_extent_count,
                              .fsmblks = usage->cached_bytes,
                              .uordblks = used,
                              .fordblks = held - used,
                              .keepcost = usage->idle_bytes};
}

EXPORT struct mallinfo2 mallinfo2(void) {
    PASS_ON_IF_STANDING_BY(mallinfo2);
    struct heap_usage usage = heap_usage();
    return summarise(&usage);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
EXPORT struct mallinfo mallinfo(void) {
    PASS_ON_IF_STANDING_BY(mallinfo);
    struct heap_usage usage = heap_usage();
    struct mallinfo2 wide = summarise(&usage);
    return (struct mallinfo){.arena = (int)wide.arena,
                             .ordblks = (int)wide.ordblks,
                             .fsmblks = (int)wide.fsmblks,
                             .uordblks = (int)wide.uordblks,
                             .fordblks = (int)wide.fordblks,
                             .keepcost = (int)wide.keepcost};
}

EXPORT void malloc_stats(void) {
    PASS_ON_IF_STANDING_BY(malloc_stats);
    struct heap_usage usage = heap_usage();
    struct mallinfo2 info = summarise(&usage);
    fprintf(stderr,
            "Arena 0:\nsystem bytes     = %10zu\nin use bytes     = %10zu\n"
            "Total (incl. mmap):\nsystem bytes     = %10zu\nin use bytes     = %10zu\n"
            "large blocks     = %10zu\nlarge bytes      = %10zu\n",
            info.arena, info.uordblks, info.arena + usage.metadata_bytes, info.uordblks,
            usage.large_count, usage.large_bytes);
}

static void print_totals(FILE *stream, const struct heap_usage *usage, size_t free_count) {
    struct mallinfo2 info = summarise(usage);
    fprintf(stream,
            "<total type=\"rest\" count=\"%zu\" size=\"%zu\"/>\n"
            "<total type=\"large\" count=\"%zu\" size=\"%zu\"/>\n"
            "<system type=\"current\" size=\"%zu\"/>\n"
            "<aspace type=\"total\" size=\"%zu\"/>\n",
            free_count, info.fordblks, usage->large_count, usage->large_bytes, info.arena,
            usage->mapped_bytes);
}

EXPORT int malloc_info(int options, FILE *stream) {
    PASS_ON_IF_STANDING_BY(malloc_info, options, stream);
    if (options != 0) return EINVAL;
    struct heap_usage usage = heap_usage();
    size_t free_count = usage.free_extent_count;
    fputs("<malloc version=\"1\">\n<heap nr=\"0\">\n<sizes>\n", stream);
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        size_t count = usage.free_slots[size_class], bytes = class_slot_bytes[size_class];
        if (count)
            fprintf(stream, "  <size from=\"%zu\" to=\"%zu\" total=\"%zu\" count=\"%zu\"/>\n",
                    bytes, bytes, bytes * count, count);
        free_count += count;
    }
    fputs("</sizes>\n", stream);
    print_totals(stream, &usage, free_count);
    fputs("</heap>\n", stream);
    print_totals(stream, &usage, free_count);
    fputs("</malloc>\n", stream);
    return 0;
}

EXPORT int malloc_trim(size_t keep) {
    PASS_ON_IF_STANDING_BY(malloc_trim, keep);
    return heap_trim(keep);
}

/* Only the thresholds mean anything here. The rest are accepted as glibc accepts them. */
EXPORT int mallopt(int parameter, int value) {
    PASS_ON_IF_STANDING_BY(mallopt, parameter, value);
    enum { GLIBC_MAX_FAST_BYTES = 160 };
    if (parameter == M_MMAP_THRESHOLD && value >= 0) large_fix_mapping_threshold((size_t)value);
    if (parameter == M_MMAP_MAX && value == 0) large_fix_mapping_threshold(SIZE_MAX);
    if (parameter == M_TRIM_THRESHOLD) purge_keep_for_program(value < 0 ? SIZE_MAX : (size_t)value);
    return parameter != M_MXFAST || (value >= 0 && value <= GLIBC_MAX_FAST_BYTES);
}

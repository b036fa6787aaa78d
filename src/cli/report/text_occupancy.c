/* How full the size classes and the large object heap are. */
#include <stdlib.h>

#include "cli/report/text.h"
#include "cli/report/words.h"
#include "cli/support.h"

/* A row is much shorter than a site, so a table can afford more than a list. */
enum { MIN_CLASS_ROWS = 8 };

static void print_generations(FILE *stream, const struct snapshot_amount generations[]) {
    for (int age = 0; age < SNAPSHOT_GENERATIONS; age++)
        fprintf(stream, " %10s", words_size(generations[age].bytes));
    fputc('\n', stream);
}

/* How full a class is goes by the pages that hold a block. */
static void print_row(FILE *stream, const char *name, const struct snapshot_class *class) {
    struct snapshot_amount used = generations_sum(class->generations);
    fprintf(stream, "  %6s %11s %10s %10s %4.0f%%", name, words_number(used.blocks),
            words_size(class->resident_bytes), words_size(class->pinned_bytes),
            percent_of(used.bytes, used.bytes + class->pinned_bytes));
    print_generations(stream, class->generations);
}

static int by_resident(const void *first, const void *second) {
    const struct snapshot_class *a = first, *b = second;
    if (a->resident_bytes != b->resident_bytes) return ORDER(b->resident_bytes, a->resident_bytes);
    return ORDER(a->slot_bytes, b->slot_bytes);
}

static void print_classes(FILE *stream, const struct snapshot *snapshot, size_t limit) {
    size_t count = snapshot->class_count;
    struct snapshot_class *classes = zeroed(count, sizeof *classes), rest = {0};
    memcpy(classes, snapshot->classes, count * sizeof *classes);
    qsort(classes, count, sizeof *classes, by_resident);
    fprintf(stream, "\nSize classes\n  %6s %11s %10s %10s %5s %10s %10s %10s\n", "size", "blocks",
            "resident", "pinned", "full", "gen 0", "gen 1", "gen 2");
    for (size_t i = 0; i < count && i < limit; i++)
        print_row(stream, words_number(classes[i].slot_bytes), &classes[i]);
    for (size_t i = limit; i < count; i++) {
        rest.resident_bytes += classes[i].resident_bytes;
        rest.pinned_bytes += classes[i].pinned_bytes;
        for (int age = 0; age < SNAPSHOT_GENERATIONS; age++)
            amount_add(&rest.generations[age], classes[i].generations[age]);
    }
    if (count > limit) print_row(stream, "others", &rest);
    free(classes);
}

void text_occupancy(FILE *stream, const struct snapshot *snapshot,
                    const struct settings *settings) {
    if (snapshot->class_count)
        print_classes(stream, snapshot,
                      settings->top_others > MIN_CLASS_ROWS ? settings->top_others
                                                            : MIN_CLASS_ROWS);
    const struct snapshot_large_heap *large = snapshot->large_heap;
    struct snapshot_amount used = generations_sum(large->generations);
    if (!used.blocks && !large->holes.blocks) return;
    fprintf(stream, "\nLarge object heap\n  %s in %s, %s of it resident\n", words_size(used.bytes),
            words_count(used.blocks, "block"), words_size(large->resident_bytes));
    fprintf(stream, "  %s in %s, %s of it resident; the largest free extent is %s\n",
            words_size(large->holes.bytes), words_count(large->holes.blocks, "hole"),
            words_size(large->resident_hole_bytes), words_size(large->largest_free_bytes));
}

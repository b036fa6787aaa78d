/* What the tests of objects share. They work in crowds, because a stale word may keep or pin any
 * one block. */
#ifndef TESTS_OBJECTS_OBJECTS_H
#define TESTS_OBJECTS_OBJECTS_H

#include "../support/scenario.h"

enum { CROWD = 2000, STRAYS = 20, LARGE = 200 * KB };

#define assert_nearly_all(count) assert_in_range(count, CROWD - STRAYS, CROWD)

/* It fills a slot exactly once it has moved. */
struct cell {
    struct cell *next;
    char *other;
    uintptr_t undeclared;
    long number;
};

static inline tenure_layout *new_layout(size_t size, size_t reference_count) {
    size_t *offsets = touched(reference_count * sizeof *offsets);
    for (size_t i = 0; i < reference_count; i++) offsets[i] = i * sizeof(void *);
    tenure_layout *layout = tenure_layout_new(size, offsets, reference_count);
    MUST(layout);
    free(offsets);
    return layout;
}

static inline void *new_object(const tenure_layout *layout) {
    void *object = tenure_new(layout);
    MUST(object);
    return object;
}

static inline void *new_array(size_t count) {
    return new_object(new_layout(count * sizeof(void *), count));
}

static inline struct cell *new_cell(long number) {
    static tenure_layout *_Atomic layout;
    if (!layout) layout = new_layout(sizeof(struct cell), 2);
    struct cell *cell = new_object(layout);
    cell->number = number;
    return cell;
}

static inline tenure_handle *new_handle(void *object, enum tenure_handle_kind kind) {
    tenure_handle *handle = tenure_handle_new(object, kind);
    MUST(handle);
    return handle;
}

/* Runs each step below the frame that is then scrubbed. */
NOINLINE static void for_crowd(void (*step)(long index)) {
    for (long index = 0; index < CROWD; index++) step(index);
}

NOINLINE static long count_crowd(bool (*holds)(long index)) {
    long count = 0;
    for (long index = 0; index < CROWD; index++) count += holds(index);
    return count;
}

static inline void collect(int generation) {
    scrub();
    MUST(tenure_collect(generation) == 0);
}

static inline void compact(void) {
    scrub();
    MUST(tenure_compact() == 0);
}

#endif

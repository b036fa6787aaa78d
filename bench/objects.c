/* The cost of each part of <tenure.h>. A workload takes a count of objects and gives one figure. */
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "common.h"
#include "tenure.h"

/* The library is preloaded. */
#pragma weak tenure_collect
#pragma weak tenure_handle_free
#pragma weak tenure_handle_new
#pragma weak tenure_layout_new
#pragma weak tenure_new
#pragma weak tenure_set_finalizer
#pragma weak tenure_stats
#pragma weak tenure_wait_for_finalizers

enum { FULL = TENURE_GENERATIONS - 1, OPERATIONS = 4000000 };

struct pair {
    struct pair *left, *right;
    uint64_t stamp[2];
};

static tenure_layout *pair_layout;
static struct pair **volatile table;
static tenure_handle **handles;
static uint64_t checksum;

static struct pair *new_object(void) { return checked(tenure_new(pair_layout)); }
static struct pair *new_block(void) { return checked(malloc(sizeof(struct pair))); }

static double nanoseconds_since(double start, size_t operations) {
    return (seconds_now() - start) * 1e9 / (double)operations;
}

static double collect(int generation, size_t count) {
    double start = seconds_now();
    if (tenure_collect(generation)) err(EXIT_FAILURE, "cannot collect");
    return nanoseconds_since(start, count);
}

/* An array of declared references, so that what it holds may move. */
static void fill_table(size_t count) {
    size_t *offsets = checked(malloc(count * sizeof *offsets));
    for (size_t i = 0; i < count; i++) offsets[i] = i * sizeof(void *);
    table = checked(tenure_new(tenure_layout_new(count * sizeof(void *), offsets, count)));
    free(offsets);
    for (size_t i = 0; i < count; i++) (table[i] = new_object())->stamp[0] = i;
}

static void thin_out(size_t count) {
    uint64_t random = 1;
    for (size_t i = 0; i < count; i++)
        if (random_below(&random, 10)) table[i] = NULL;
}

static size_t count_survivors(size_t count) {
    size_t survivors = 0;
    for (size_t i = 0; i < count; i++) {
        survivors += table[i] != NULL;
        if (table[i]) checksum = checksum_add(checksum, table[i]->stamp[0]);
    }
    return survivors;
}

static inline double churn(struct pair *(*make)(void), size_t count) {
    fill_table(count);
    collect(FULL, 1);
    double start = seconds_now();
    for (size_t i = 0; i < 10 * OPERATIONS; i++) make()->stamp[0] = i;
    return nanoseconds_since(start, 10 * OPERATIONS);
}

static double churn_blocks(size_t count) { return churn(new_block, count); }
static double churn_objects(size_t count) { return churn(new_object, count); }

static void hold_all(size_t count, enum tenure_handle_kind kind) {
    for (size_t i = 0; i < count; i++) handles[i] = checked(tenure_handle_new(table[i], kind));
}

static double cycle_handles(size_t count, enum tenure_handle_kind kind) {
    fill_table(count);
    size_t done = 0;
    double start = seconds_now();
    for (; done < OPERATIONS; done += count) {
        hold_all(count, kind);
        for (size_t i = 0; i < count; i++) tenure_handle_free(handles[i]);
    }
    return nanoseconds_since(start, done);
}

static double strong_handles(size_t count) { return cycle_handles(count, TENURE_STRONG); }
static double weak_handles(size_t count) { return cycle_handles(count, TENURE_WEAK); }

/* The targets are in generation 1, and the first and last handles are always new. */
static double young_pause(size_t count) {
    enum { PAUSES = 100 };
    fill_table(count);
    hold_all(count, TENURE_STRONG);
    memset(table, 0, count * sizeof(void *));
    collect(0, 1);
    double total = 0;
    for (size_t pause = 0; pause < PAUSES; pause++) {
        for (size_t i = 0; i < count; i += count - 1) {
            tenure_handle_free(handles[i]);
            handles[i] = checked(tenure_handle_new(new_object(), TENURE_STRONG));
        }
        total += collect(0, PAUSES);
    }
    return total / 1e3;
}

static void finalize(void *object) { ((struct pair *)object)->stamp[1] = 1; }

static double finalizers(size_t count) {
    fill_table(count);
    collect(FULL, 1);
    double start = seconds_now();
    for (size_t i = 0; i < OPERATIONS; i++)
        if (tenure_set_finalizer(new_object(), finalize)) err(EXIT_FAILURE, "no finalizer");
    collect(1, 1);
    tenure_wait_for_finalizers();
    return nanoseconds_since(start, OPERATIONS);
}

static double full_collection(size_t count) {
    fill_table(count);
    collect(FULL, 1);
    return collect(FULL, count);
}

static double moving_collection(size_t count) {
    fill_table(count);
    thin_out(count);
    return collect(FULL, count);
}

/* The memory that the objects' arenas hold, for each byte of the survivors. */
static double held_after_moving(size_t count) {
    struct tenure_statistics with, without;
    moving_collection(count);
    malloc_trim(0);
    tenure_stats(&with);
    size_t live_bytes = count_survivors(count) * sizeof(struct pair);
    memset(table, 0, count * sizeof(void *));
    collect(FULL, 1);
    malloc_trim(0);
    tenure_stats(&without);
    return 100 * (double)(with.committed_bytes - without.committed_bytes) / (double)live_bytes;
}

static const struct {
    const char *name;
    double (*measure)(size_t count);
} workloads[] = {
    {"malloc-ns", churn_blocks},          {"new-ns", churn_objects},
    {"strong-handle-ns", strong_handles}, {"weak-handle-ns", weak_handles},
    {"finalizer-ns", finalizers},         {"young-pause-us", young_pause},
    {"full-ns", full_collection},         {"moving-ns", moving_collection},
    {"held-percent", held_after_moving},
};

int main(int argc, char **argv) {
    for (size_t i = 0; i < COUNT_OF(workloads); i++) {
        if (argc == 1) puts(workloads[i].name);
        if (argc != 3 || strcmp(argv[1], workloads[i].name) != 0) continue;
        size_t count = parse_number(argv[2]);
        const size_t references[] = {offsetof(struct pair, left), offsetof(struct pair, right)};
        if (tenure_layout_new) pair_layout = tenure_layout_new(sizeof(struct pair), references, 2);
        if (!pair_layout) errx(EXIT_FAILURE, "run this under tenure run --collect");
        if (count < 2) break;
        handles = checked(calloc(count, sizeof(void *)));
        record("figure=%f", workloads[i].measure(count));
        checksum_print(count_survivors(count) ? checksum : 0);
        return EXIT_SUCCESS;
    }
    if (argc == 1) return EXIT_SUCCESS;
    errx(EXIT_FAILURE, "expected: WORKLOAD COUNT, with a count of 2 or more; no name lists them");
}

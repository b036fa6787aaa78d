/* When to collect, and which generation. Pure arithmetic.
 *
 * Budgets count net growth, so a program that frees what it allocates spends nothing. */
#pragma once

#include "gc/generation.h"

enum { NOTHING_DUE = -1 };

struct heap_size {
    size_t small_bytes, large_bytes; /* in use now, dead or alive */
    size_t swept_small_bytes;        /* ever */
    size_t allocated_bytes;          /* ever */
    bool has_freed;                  /* the program has, more than a few times */
};

/* What a collection came to, known once its sweep is over. */
struct outcome {
    unsigned generation;
    size_t marked_bytes[GENERATION_COUNT];
    size_t scanned_bytes; /* of roots and old blocks */
    size_t thread_count, mapping_count, descriptor_count;
    uint64_t pause, background_time; /* in nanoseconds */
    uint64_t allowance_used;         /* 0 if it had none */
    bool is_tracked;
    bool is_overdue; /* it gave up, and all that it condemned grew old */
    size_t reclaimed_bytes, suspect_bytes;
};

struct budget {
    size_t young;       /* arenas may grow by this much between collections */
    size_t headroom;    /* the whole heap may grow by this much between full collections */
    size_t young_floor; /* the lowest that each has been since, from which growth is measured */
    size_t old_floor;
    size_t middle_bytes;                 /* promoted into generation 1 and still there */
    size_t young_streak, partial_streak; /* collections since one of generation 1, and of 2 */
    uint64_t full_pause;                 /* of the last full collection */
    size_t fulls_ahead, fulls_next_time; /* to run in place of young collections that did not pay */
    size_t overdue_streak;
    size_t last_reclaimed_bytes, root_bytes, descriptor_count; /* for guesses at the next one */
    size_t allocated_at_start;
    bool program_frees; /* did much of its own freeing, in the last cycle */
    bool has_found_garbage;
};

void budget_init(struct budget *budget);

/* The generation to collect now, or NOTHING_DUE. Do not ask during a sweep. */
int budget_due(struct budget *budget, struct heap_size size);

/* The same while a replica marks the oldest generation. */
int budget_young_due(struct budget *budget, struct heap_size size);

/* The generation for a collection that is forced. */
unsigned budget_forced_generation(const struct budget *budget);

void budget_note_start(struct budget *budget, struct heap_size size);
void budget_note_outcome(struct budget *budget, struct heap_size size,
                         const struct outcome *outcome);

/* A guess at how much a full collection would have to scan. */
size_t budget_full_work(const struct budget *budget, struct heap_size size);

/* The processor time after which a young collection is to leave its work to a replica. */
uint64_t budget_young_allowance(const struct budget *budget);

/* How far the heap may grow while a replica marks. */
size_t budget_growth_beside_replica(const struct budget *budget);

/* How long the program is to run before its budget may start another collection. `untraced` is the
 * processor time that this one took for all but tracing. */
uint64_t budget_rest(const struct outcome *outcome, uint64_t untraced);

/* A rest ends early once the heap has grown by a share of all that was ever reclaimed. */
bool budget_may_rest(struct budget *budget, struct heap_size size, size_t reclaimed_bytes);

/* For a collection that could not be done: waits twice as long before the next. */
void budget_note_skipped(struct budget *budget, struct heap_size size);

/* For one that met an obstacle which tends to pass, and so stays due: how much to allocate before
 * the next try, if the first was `waited_bytes` ago. */
size_t budget_retry_gap(size_t waited_bytes);

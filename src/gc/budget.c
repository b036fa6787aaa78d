#include "gc/budget.h"

/* Small enough to be recycled within the last-level cache. */
#define MIN_YOUNG (8 * MIB)
/* However small the heap, a budget may reach this. */
#define SMALL_HEAP_LIMIT (24 * MIB)

/* A collection's work is counted in bytes scanned. Tracing is dearer than scanning in order, and
 * stopping a thread is like scanning this much. */
enum { TRACE_COST = 4 };
#define THREAD_COST (128 * KIB)

/* The young budget is this many times the last collection's work. */
enum { ALLOCATION_PER_WORK = 4 };

/* Pages that point into generation 1 are scanned at every collection until it is collected. */
enum { MAX_YOUNG_STREAK = 8 };
enum { FORCED_YOUNG_STREAK = 3, FORCED_PARTIAL_STREAK = 11 };

void budget_init(struct budget *budget) {
    *budget = (struct budget){.young = MIN_YOUNG, .old = SMALL_HEAP_LIMIT, .found_garbage = true};
}

/* Sweeping leaves this unchanged. */
static size_t net_small(struct heap_size size) { return size.small_bytes + size.swept_small_bytes; }

static size_t young_growth(struct budget *budget, struct heap_size size) {
    budget->young_floor = min_size(budget->young_floor, net_small(size));
    return net_small(size) - budget->young_floor;
}

static size_t old_bytes(struct budget *budget, struct heap_size size) {
    return excess_over(size.small_bytes + size.large_bytes, young_growth(budget, size));
}

int budget_due(struct budget *budget, struct heap_size size) {
    size_t old = old_bytes(budget, size), young = young_growth(budget, size);
    budget->old_floor = min_size(budget->old_floor, old);
    size_t old_growth = old - budget->old_floor;
    /* While nothing is garbage, young collections would only trace every block twice more. */
    if (!budget->found_garbage) return young + old_growth > budget->old ? OLDEST : NOTHING_DUE;
    if (old_growth > budget->old) return OLDEST;
    if (young <= budget->young) return NOTHING_DUE;
    return budget->middle_bytes > budget->young / 2 ||
           (budget->middle_bytes && budget->young_streak >= MAX_YOUNG_STREAK);
}

unsigned budget_forced_generation(const struct budget *budget) {
    if (budget->partial_streak >= FORCED_PARTIAL_STREAK) return OLDEST;
    return budget->young_streak >= FORCED_YOUNG_STREAK;
}

void budget_note_start(struct budget *budget, struct heap_size size) {
    budget->young_floor = net_small(size);
}

void budget_note_outcome(struct budget *budget, struct heap_size size,
                         const struct outcome *outcome) {
    unsigned generation = outcome->generation;
    const size_t *marked = outcome->marked_bytes;
    budget->middle_bytes = marked[0] + (generation ? 0 : budget->middle_bytes);
    budget->young_streak = generation ? 0 : budget->young_streak + 1;
    budget->partial_streak = generation == OLDEST ? 0 : budget->partial_streak + 1;
    budget->found_garbage = outcome->reclaimed_bytes > marked[0] / 16;
    if (generation == OLDEST || !budget->root_bytes) budget->root_bytes = outcome->scanned_bytes;

    size_t kept = old_bytes(budget, size), scale = kept + budget->root_bytes;
    size_t work =
        outcome->scanned_bytes + TRACE_COST * marked[0] + THREAD_COST * outcome->thread_count;
    size_t wanted =
        clamp_size(ALLOCATION_PER_WORK * work, MIN_YOUNG, max_size(SMALL_HEAP_LIMIT, scale / 4));
    /* It rises at once and falls by halves, so that one quiet cycle does not undo it. */
    budget->young = max_size(wanted, min_size(budget->young / 2, scale));
    if (generation == OLDEST) budget->old_floor = kept;
    if (generation == OLDEST || !budget->found_garbage)
        budget->old = max_size(SMALL_HEAP_LIMIT, budget->found_garbage ? scale / 2 : scale * 3 / 4);
}

void budget_note_skipped(struct budget *budget, struct heap_size size) {
    budget_note_start(budget, size);
    budget->old_floor = old_bytes(budget, size);
    size_t limit = max_size(SMALL_HEAP_LIMIT, budget->old_floor);
    budget->young = min_size(2 * budget->young, limit);
    budget->old = min_size(2 * budget->old, limit);
}

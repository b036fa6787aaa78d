#include "gc/budget.h"

#include "os/clock.h"

/* Small enough to be recycled within the last-level cache, and for short pauses if all survives. */
#define MIN_YOUNG (4 * MIB)
/* However small the heap, it may grow by this much between full collections. */
#define MIN_HEADROOM (28 * MIB)
/* A bigger one may grow by this share of what the last full collection scanned. */
enum { HEADROOM_PERCENT = 70 };

/* A collection's work is counted in bytes scanned. Listing a mapping is like scanning this much,
 * and so are looking at a descriptor and stopping a thread. */
#define DESCRIPTOR_WORK (2 * KIB)
#define MAPPING_WORK (4 * KIB)
#define THREAD_WORK (128 * KIB)
/* Asking which pages were written takes a little time for every page. */
enum { HEAP_BYTES_PER_WORK = 512 };
/* Survivors are traced into each generation, and scanned in each before their pages are protected;
 * some more than once. */
enum { TIMES_SURVIVORS_ARE_READ = 6 };

/* The young budget is this many times the last collection's work. */
enum { ALLOCATION_PER_WORK = 8 };

/* Thousands of threads, descriptors or mappings can cost far more than any budget in bytes allows
 * for. The program then gets this many times that cost to itself, which adds no memory unless it
 * leaks fast. */
enum { REST_PER_OVERHEAD = 4, RECLAIMED_PER_REST = 4, SCANNED_PER_NANOSECOND = 2 };
#define NOTABLE_OVERHEAD (2 * MILLISECOND)

/* Pages that point into generation 1 are scanned at every collection until it is collected. */
enum { MAX_YOUNG_STREAK = 8 };
enum { FORCED_YOUNG_STREAK = 3, FORCED_PARTIAL_STREAK = 11 };

/* Young collections that do not pay are tried again after this many full ones, then ever later. */
enum { FIRST_FULL_RUN = 8, LONGEST_FULL_RUN = 64 };

/* A young collection of a big heap gives up after this long, apart from looking at descriptors, and
 * its budget aims at half of it. A few in a row that give up show that they do not pay. */
#define YOUNG_ALLOWANCE (12 * MILLISECOND)
#define DESCRIPTOR_ALLOWANCE (4 * MICROSECOND)
enum { MAX_OVERDUE_STREAK = 3 };
/* After full ones many pages are unprotected, and each try gets about this much further. */
#define PROTECTED_PER_TRY (32 * MIB)

/* Tries are many while an obstacle is new, and only some twenty for each doubling of the wait. */
enum { WAITED_PER_RETRY_GAP = 32 };

void budget_init(struct budget *budget) {
    *budget = (struct budget){
        .young = 2 * MIN_YOUNG, .headroom = MIN_HEADROOM, .fulls_next_time = FIRST_FULL_RUN};
}

static size_t young_limit(const struct budget *budget) { return budget->headroom / 3 * 2; }

/* Sweeping leaves this unchanged. */
static size_t net_small(struct heap_size size) { return size.small_bytes + size.swept_small_bytes; }

static size_t young_growth(struct budget *budget, struct heap_size size) {
    budget->young_floor = min_size(budget->young_floor, net_small(size));
    return net_small(size) - budget->young_floor;
}

static size_t old_bytes(struct budget *budget, struct heap_size size) {
    return excess_over(size.small_bytes + size.large_bytes, young_growth(budget, size));
}

static int young_due(const struct budget *budget, size_t growth, size_t allowed) {
    if (budget->fulls_ahead || growth <= allowed) return NOTHING_DUE;
    return budget->middle_bytes > budget->young / 2 ||
           (budget->middle_bytes && budget->young_streak >= MAX_YOUNG_STREAK);
}

int budget_young_due(struct budget *budget, struct heap_size size) {
    return young_due(budget, young_growth(budget, size), budget->young);
}

int budget_due(struct budget *budget, struct heap_size size) {
    size_t old = old_bytes(budget, size), young = young_growth(budget, size);
    budget->old_floor = min_size(budget->old_floor, old);
    size_t room = excess_over(budget->headroom, old - budget->old_floor);
    /* With little room left, young collections would come ever faster. */
    if (young >= room && (budget->fulls_ahead || room < budget->headroom / 3)) return OLDEST;
    return young_due(budget, young, min_size(budget->young, room));
}

unsigned budget_forced_generation(const struct budget *budget) {
    if (budget->partial_streak >= FORCED_PARTIAL_STREAK) return OLDEST;
    return budget->young_streak >= FORCED_YOUNG_STREAK;
}

static size_t growth_since_floors(struct budget *budget, struct heap_size size) {
    return young_growth(budget, size) + excess_over(old_bytes(budget, size), budget->old_floor);
}

void budget_note_start(struct budget *budget, struct heap_size size) {
    size_t growth = growth_since_floors(budget, size);
    budget->program_frees = growth < (size.allocated_bytes - budget->allocated_at_start) / 4 * 3 ||
                            (size.has_freed && !budget->has_found_garbage);
    budget->allocated_at_start = size.allocated_bytes;

    budget->young_floor = net_small(size);
}

static void note_full(struct budget *budget, size_t kept, size_t work, uint64_t pause) {
    budget->full_pause = pause;
    budget->old_floor = kept;
    budget->fulls_ahead -= budget->fulls_ahead != 0;
    budget->headroom = max_size(MIN_HEADROOM, work / 100 * HEADROOM_PERCENT);
}

static void turn_to_fulls(struct budget *budget) {
    budget->fulls_ahead = budget->fulls_next_time;
    budget->fulls_next_time = min_size(2 * budget->fulls_next_time, LONGEST_FULL_RUN);
}

/* Compares pause per byte allocated. A young collection's counts for more, because of the write
 * faults that come with it and the garbage that it leaves behind. */
static void judge_young(struct budget *budget, uint64_t pause, size_t limit) {
    double young_rate = 1.25 * (double)pause / (double)budget->young;
    if (!budget->full_pause || young_rate < (double)budget->full_pause / (double)budget->headroom)
        return;
    if (budget->young >= limit) turn_to_fulls(budget); /* Else a bigger one is still to be tried. */
}

void budget_note_outcome(struct budget *budget, struct heap_size size,
                         const struct outcome *outcome) {
    unsigned generation = outcome->generation;
    const size_t *marked = outcome->marked_bytes;
    size_t fixed = MAPPING_WORK * outcome->mapping_count + THREAD_WORK * outcome->thread_count +
                   DESCRIPTOR_WORK * outcome->descriptor_count;
    size_t work = fixed + outcome->scanned_bytes + marked[0] + marked[1] + marked[OLDEST];
    size_t least_work = (fixed + (size.small_bytes + size.large_bytes) / HEAP_BYTES_PER_WORK) / 2;
    bool found_garbage = outcome->reclaimed_bytes + outcome->suspect_bytes > marked[0] / 16;
    budget->has_found_garbage |= found_garbage;
    budget->middle_bytes = marked[0] + (generation ? 0 : budget->middle_bytes);
    budget->young_streak = generation ? 0 : budget->young_streak + 1;
    budget->partial_streak = generation == OLDEST ? 0 : budget->partial_streak + 1;

    budget->last_reclaimed_bytes = outcome->reclaimed_bytes;
    budget->descriptor_count = outcome->descriptor_count;
    budget->overdue_streak = outcome->is_overdue ? budget->overdue_streak + 1 : 0;

    if (generation == OLDEST) {
        note_full(budget, old_bytes(budget, size), work, outcome->pause + outcome->background_time);
        budget->root_bytes = outcome->scanned_bytes;
    } else if (outcome->is_overdue) {
        budget->young = max_size(budget->young / 2, MIN_YOUNG);
        size_t to_catch_up =
            outcome->is_tracked ? (size.small_bytes + size.large_bytes) / PROTECTED_PER_TRY : 0;
        if (budget->overdue_streak >= MAX_OVERDUE_STREAK + to_catch_up) turn_to_fulls(budget);
    } else {
        size_t limit = young_limit(budget);
        uint64_t aim = budget_young_allowance(budget) - YOUNG_ALLOWANCE / 2;
        if (outcome->allowance_used)
            limit = clamp_size(budget->young / KIB * aim / outcome->allowance_used * KIB, MIN_YOUNG,
                               limit);
        /* The first after a full collection scans all that was promoted, so it proves nothing. */
        if (!generation && budget->partial_streak > 1) judge_young(budget, outcome->pause, limit);
        /* While nothing dies, a bigger budget saves only the work that every pause repeats. It at
         * most halves or doubles, so that one odd cycle does not set it. */
        size_t repeated = excess_over(
            work, budget->has_found_garbage ? 0 : TIMES_SURVIVORS_ARE_READ * budget->young);
        size_t wanted = clamp_size(ALLOCATION_PER_WORK * max_size(repeated, least_work),
                                   budget->young / 2, 2 * budget->young);
        budget->young = clamp_size(wanted, MIN_YOUNG, max_size(limit, budget->young / 2));
    }
    /* A program that frees, and shows no garbage, is only growing. Young collections would trace
     * each of its blocks twice for nothing. */
    if (budget->program_frees && !found_garbage) {
        budget->fulls_ahead = max_size(budget->fulls_ahead, 1);
        if (generation == OLDEST) budget->headroom = max_size(2 * MIN_HEADROOM, 2 * work);
    }
}

size_t budget_full_work(const struct budget *budget, struct heap_size size) {
    return budget->root_bytes +
           excess_over(size.small_bytes + size.large_bytes, budget->last_reclaimed_bytes);
}

uint64_t budget_young_allowance(const struct budget *budget) {
    return YOUNG_ALLOWANCE + DESCRIPTOR_ALLOWANCE * budget->descriptor_count;
}

size_t budget_growth_beside_replica(const struct budget *budget) { return budget->headroom / 2; }

uint64_t budget_rest(const struct outcome *outcome, uint64_t untraced) {
    uint64_t overhead = excess_over(untraced, outcome->scanned_bytes / SCANNED_PER_NANOSECOND);
    return overhead < NOTABLE_OVERHEAD ? 0 : REST_PER_OVERHEAD * overhead;
}

bool budget_may_rest(struct budget *budget, struct heap_size size, size_t reclaimed_bytes) {
    return growth_since_floors(budget, size) < reclaimed_bytes / RECLAIMED_PER_REST;
}

void budget_note_skipped(struct budget *budget, struct heap_size size) {
    budget->young_floor = net_small(size);
    budget->old_floor = old_bytes(budget, size);
    budget->headroom = max_size(budget->headroom, budget->old_floor / 2);
    budget->young = min_size(2 * budget->young, young_limit(budget));
}

size_t budget_retry_gap(size_t waited_bytes) { return 1 + waited_bytes / WAITED_PER_RETRY_GAP; }

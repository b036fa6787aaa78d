#include "gc/mark_phase.h"

#include <string.h>

#include "gc/annotation.h"
#include "os/area.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/side_stack.h"

/* Between two looks at whether another marker is idle: some microseconds of work. */
enum { STEPS_PER_TURN = 32 };

/* Helpers cost some tens of microseconds each, so they start only once this much is marked. Unless
 * the option asks for them they wait for a long collection, and take only idle processors. */
#define BYTES_BEFORE_HELPERS (512 * KIB)
#define BYTES_BEFORE_UNASKED_HELPERS (16 * MIB)
enum { MAX_UNASKED_MARKERS = 8 };

/* Between two looks at the clock. */
#define BYTES_PER_LOOK (256 * KIB)

/* Roots pile up to this depth before they are followed, which gives the prefetcher work. */
enum { ROOT_BACKLOG = 1024, SHARED_RANGES = 256 };

#define MIN_STACK_BYTES (64 * KIB)

/* Where a busy marker leaves work for idle ones. The lock is bare, since helpers have no
 * thread-local variables of their own. */
struct pool {
    struct lock lock;
    size_t count;
    size_t idle; /* markers that have no work */
    bool finished;
    struct range ranges[SHARED_RANGES];
} OWN_CACHE_LINE;

static struct pool *pool;
static struct marker *markers; /* the first is the collecting thread's */
static size_t marker_count,
    helper_count; /* that have had a part in this mark phase; that run now */
static bool helpers_tried, program_runs, is_overdue;
static size_t scanned_bytes;
static uint64_t tracing_time, start_time, deadline;

/* The last marker's stack is mapped in proportion to the heap, because mlockall counts every mapped
 * byte against a limit that is usually 8 MB. */
static struct pool *map_markers(size_t count) {
    enum { HEAP_BYTES_PER_STACK_BYTE = 16 };
    size_t stack_bytes = max_size(space.span / HEAP_BYTES_PER_STACK_BYTE, MIN_STACK_BYTES);
    return os_area_grow(AREA_MARKERS, sizeof *pool + count * sizeof *markers -
                                          excess_over(sizeof markers->stack, stack_bytes));
}

bool mark_prepare(void) {
    pool = map_markers(1);
    markers = pool ? (struct marker *)(pool + 1) : NULL;
    return pool != NULL;
}

void mark_begin(uint64_t allowance, bool is_beside_program) {
    ASSERT_WORLD_STOPPED();
    map_markers(1); /* Failing that, the stack is as short as it was. */
    markers_prepare();
    marker_reset(markers);
    marker_count = 1;
    scanned_bytes = tracing_time = 0;
    start_time = allowance ? os_thread_time() : 0;
    deadline = start_time + allowance;
    program_runs = is_beside_program;
    is_overdue = false;
}

bool mark_is_overdue(void) { return is_overdue; }

void mark_look_at_clock(void) { is_overdue |= deadline && os_thread_time() > deadline; }

/* The bottom of a stack holds the oldest ranges, which lead to the most work. */
static void share_work(struct marker *marker) {
    size_t count = min_size((marker_depth(marker) + 1) / 2, SHARED_RANGES);
    if (!count || !LOAD(pool->idle) || LOAD(pool->count)) return;
    lock_acquire_stoppable(&pool->lock);
    if (!pool->count) {
        for (size_t index = 0; index < count; index++) pool->ranges[index] = marker->stack[index];
        size_t refill = min_size(count, marker_depth(marker) - count);
        for (size_t index = 0; index < refill; index++)
            marker->stack[index] = (marker->top - refill)[index];
        marker->top -= count;
        STORE(pool->count, count);
    }
    lock_release_stoppable(&pool->lock);
}

/* Waits for work. Returns false when there can be no more, which the first marker decides. */
static bool take_work(struct marker *marker) {
    __atomic_add_fetch(&pool->idle, 1, __ATOMIC_ACQ_REL);
    for (; !LOAD(pool->finished); os_yield()) {
        bool all_idle = marker == markers && LOAD(pool->idle) > helper_count;
        if (!LOAD(pool->count) && !all_idle) continue;
        lock_acquire_stoppable(&pool->lock);
        /* Read once: it rises without the lock, and a share that rounded to none would lose work.
         */
        size_t idle = __atomic_load_n(&pool->idle, __ATOMIC_ACQUIRE);
        size_t left = pool->count - (pool->count + idle - 1) / idle;
        for (; pool->count > left; STORE(pool->count, pool->count - 1))
            *marker->top++ = pool->ranges[pool->count - 1];
        bool done = marker == markers && !marker_depth(marker) && idle > helper_count;
        if (done || marker_depth(marker)) __atomic_sub_fetch(&pool->idle, 1, __ATOMIC_RELAXED);
        lock_release_stoppable(&pool->lock);
        if (done || marker_depth(marker)) return !done;
    }
    return false;
}

static int help(void *argument) {
    struct marker *marker = argument;
    while (take_work(marker))
        while (marker_drain(marker, STEPS_PER_TURN) && !LOAD(pool->finished)) share_work(marker);
    return 0;
}

static size_t wanted_helpers(void) {
    if (process_options.markers) return process_options.markers - 1;
    return min_size(excess_over(os_idle_processor_count(), program_runs), MAX_UNASKED_MARKERS - 1);
}

static bool start_helper(size_t number) {
    if (!map_markers(number + 1) || !os_side_stacks_prepare(number)) return false;
    if (number == marker_count) marker_reset(&markers[marker_count++]);
    return os_helper_start(number, help, &markers[number]);
}

static void consider_helpers(void) {
    const size_t *marked = markers->marked_bytes;
    size_t threshold =
        process_options.markers ? BYTES_BEFORE_HELPERS : BYTES_BEFORE_UNASKED_HELPERS;
    if (helpers_tried || marked[0] + marked[1] + marked[OLDEST] < threshold) return;
    helpers_tried = true;
    memset(pool, 0, offsetof(struct pool, ranges));
    for (size_t wanted = wanted_helpers(); helper_count < wanted && start_helper(helper_count + 1);)
        helper_count++;
}

static void dismiss_helpers(void) {
    STORE(pool->finished, true);
    for (; helper_count; helper_count--) os_helper_join(helper_count);
    helpers_tried = false;
}

static void drain_own(void) {
    uint64_t start = os_thread_time();
    while (!is_overdue && marker_drain(markers, STEPS_PER_TURN)) {
        mark_look_at_clock();
        consider_helpers();
        if (helper_count) share_work(markers);
    }
    tracing_time += os_thread_time() - start;
}

bool mark_range_from(uintptr_t start, uintptr_t end, const struct arena *source) {
    bool points_to_younger = false;
    start = align_down(start, CPU_FILTER_STEP);
    end = align_up(end, CPU_FILTER_STEP);
    if (scanned_bytes % BYTES_PER_LOOK + (end - start) >= BYTES_PER_LOOK) mark_look_at_clock();
    scanned_bytes += end - start;
    for (uintptr_t reached = start; reached < end && !is_overdue; start += PAGE_BYTES) {
        reached = min_size(start + SCAN_SLICE_BYTES, end);
        points_to_younger |= marker_scan(markers, (struct range){start, reached}, source);
        if (marker_depth(markers) >= ROOT_BACKLOG) drain_own();
    }
    return points_to_younger || is_overdue;
}

static void visit_range(UNUSED struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    mark_range(start, end);
}

struct range_visitor mark_range_visitor = {visit_range};

void mark_address(uintptr_t address) {
    _Alignas(CPU_FILTER_STEP) volatile uintptr_t words[CPU_FILTER_STEP / sizeof address] = {
        address};
    mark_range((uintptr_t)words, (uintptr_t)words + sizeof words);
}

void mark_reference(uintptr_t address, bool pins) {
    if (pins) annotation_pin(block_annotation(block_holding(address)));
    marker_visit_reference(markers, address);
    if (marker_depth(markers) >= ROOT_BACKLOG) drain_own();
}

/* Scans the dropped blocks that start in the unit. Of large ones, any that is live may be. */
static void rescan_unit(uintptr_t unit) {
    if (*space_class(unit)) {
        const struct arena *arena = arena_at(unit);
        for (size_t slot = 0; slot < arena->slot_count; slot++) {
            uint8_t state = LOAD(arena->states[slot]);
            if (!(state & STATE_DROPPED)) continue;
            STORE(arena->states[slot], state - STATE_DROPPED);
            if (is_overdue) continue;
            struct range block = {arena_slot_start(arena, slot), arena_slot_start(arena, slot + 1)};
            /* An object may have been dropped because tracing it faults. */
            if (arena->annotations)
                mark_range(block.start, block.end);
            else
                *markers->top++ = block;
            if (marker_depth(markers) >= ROOT_BACKLOG) drain_own();
        }
        return;
    }
    for (uintptr_t page = unit; page < unit + UNIT_BYTES && !is_overdue; page += PAGE_BYTES) {
        const struct extent *block = large_find(page);
        if (block && block->start == page && state_is_live(LOAD(block->state)))
            os_pages_visit_private(block->start, block->end, &mark_range_visitor);
    }
}

/* Returns whether any marker had to drop a block. */
static bool drain_all(void) {
    do drain_own();
    while (!is_overdue && helper_count && take_work(markers));
    if (is_overdue) return false;
    bool dropped = false;
    for (size_t index = 0; index <= helper_count; index++) {
        dropped |= markers[index].dropped;
        markers[index].dropped = false;
    }
    return dropped;
}

static void rescan_dropped(void) {
    for (uintptr_t unit = space.base; (unit = summaries_find(unit, SUMMARY_DROPPED));
         unit += UNIT_BYTES) {
        __atomic_fetch_and(summary_of_unit(unit), ~SUMMARY_DROPPED, __ATOMIC_ACQ_REL);
        rescan_unit(unit);
    }
}

struct mark_totals mark_finish(void) {
    struct mark_totals totals = {.scanned_bytes = scanned_bytes};
    while (drain_all()) rescan_dropped();
    dismiss_helpers();
    if (is_overdue) rescan_dropped(); /* That now only puts the states right. */
    totals.tracing_time = tracing_time;
    totals.is_overdue = is_overdue;
    totals.allowance_used = deadline ? os_thread_time() - start_time : 0;
    for (const struct marker *marker = markers; marker < markers + marker_count; marker++) {
        totals.met_fault |= marker->met_fault;
        for (unsigned generation = 0; generation < GENERATION_COUNT; generation++)
            totals.marked_bytes[generation] += marker->marked_bytes[generation];
    }
    return totals;
}

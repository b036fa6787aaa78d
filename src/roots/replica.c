#include "roots/replica.h"

#include <string.h>

#include "heap/space.h"
#include "os/clock.h"
#include "os/memory_limit.h"
#include "os/process.h"
#include "roots/capture.h"

/* One that takes longer has been stopped or starved, and the heap is growing meanwhile. */
#define PATIENCE (300 * SECOND)

enum { MAX_UNCOPIED = 16 * 1024, MAX_BACK_OFF = 6 };

/* Only `smaps` tells which ranges a child does not get, and reading it can double the stop. So each
 * child checks, and reports them for the next try. Only if they keep changing does the stop read
 * it. */
struct uncopied {
    size_t count;
    struct range ranges[MAX_UNCOPIED];
};

struct board {
    uint32_t is_apart, is_finished;
    struct uncopied uncopied;
    _Alignas(CACHE_LINE_BYTES) char result[];
};

static struct board *board_of(const struct replica *replica) {
    return os_area_start(replica->area);
}

void *replica_result(const struct replica *replica) { return board_of(replica)->result; }

/* In an area, since addresses in the heap must not count as roots. */
static struct uncopied *known_to(const struct replica *replica) {
    return (struct uncopied *)os_area_start(AREA_UNCOPIED) + replica->role;
}

/* The state of the child's check. */
static struct check {
    const char *listing;
    struct range copied;
    const struct uncopied *known;
    size_t next_known;
    struct uncopied *found;
    bool has_news;
} check;

static void note_uncopied(uintptr_t start, uintptr_t end) {
    const struct range *known = check.known->ranges;
    while (check.next_known < check.known->count && known[check.next_known].end < end)
        check.next_known++;
    bool is_known = check.next_known < check.known->count && known[check.next_known].start <= start;
    bool has_room = check.found->count < MAX_UNCOPIED;
    check.has_news |= !is_known || !has_room;
    if (has_room) check.found->ranges[check.found->count++] = (struct range){start, end};
}

static void check_stretch(const struct mapping *mapping, uintptr_t start, uintptr_t end) {
    for (; mapping->kind == MAPPING_PRIVATE && start < end; start = check.copied.end) {
        while (check.copied.end <= start) check.copied = os_mappings_next_copied(&check.listing);
        if (start < check.copied.start) note_uncopied(start, min_size(end, check.copied.start));
    }
}

/* Returns whether all that it found were known. */
static bool find_uncopied(const struct roots *roots, const struct uncopied *known,
                          struct uncopied *found) {
    found->count = 0;
    check = (struct check){os_mappings_list_copied(), .known = known, .found = found};
    if (!check.listing) return false;
    roots_visit_memory(roots, check_stretch, check_stretch);
    check.copied = (struct range){0};
    return !check.has_news;
}

static _Noreturn void run(struct replica *replica, struct roots *roots, struct replica_work work) {
    os_pages_prepare();
    if (find_uncopied(roots, known_to(replica), &board_of(replica)->uncopied) &&
        capture_restore(roots) && work.run(work.argument))
        __atomic_store_n(&board_of(replica)->is_finished, true, __ATOMIC_RELEASE);
    os_child_exit();
}

/* The first two failures are as a rule lessons in which ranges to capture. */
static void note_failure(struct replica *replica) {
    size_t back_off = min_size(excess_over(replica->failures++, 1), MAX_BACK_OFF);
    replica->turns_to_skip = ((size_t)1 << back_off) - 1;
}

static const char *try_to_start(struct replica *replica, struct roots *roots,
                                struct replica_work work, const char **unseen) {
    if (replica->turns_to_skip) {
        replica->turns_to_skip--;
        return "replicas keep failing, or cannot be made";
    }
    struct uncopied *known = known_to(replica);
    if (!os_area_grow(AREA_UNCOPIED, CHILD_ROLE_COUNT * sizeof *known) ||
        !os_memory_fits_twice(process_options.memory_limit))
        return "a second copy of the process might not fit in memory";
    if (replica->lists_first) find_uncopied(roots, known, known);
    if (roots->unseen || (*unseen = capture_take(roots, known->ranges, known->count)))
        return "some roots cannot be seen";
    if (!roots->is_captured) return "too much is in memory that a child does not inherit";
    /* A fork would wait for the thread that serves those faults, which is stopped. */
    if (roots->descriptors.has_userfaults) return "the program has a userfaultfd";

    replica_discard(replica);
    STORE(space.has_forked, true);
    struct board *board = os_area_share(replica->area, sizeof *board + work.result_bytes);
    enum os_side side =
        board ? os_child_start(replica->role, work.file, &board->is_apart) : OS_NO_CHILD;
    if (side == OS_IN_CHILD) run(replica, roots, work);
    replica->start_time = os_now();
    if (side == OS_IN_PARENT) return NULL;
    note_failure(replica);
    replica_discard(replica);
    return "a child process cannot be made, or is not allowed";
}

static const char *obstacle;

const char *replica_obstacle(void) { return obstacle; }

bool replica_start(struct replica *replica, struct roots *roots, struct replica_work work,
                   const char **unseen) {
    return !(obstacle = try_to_start(replica, roots, work, unseen));
}

enum replica_state replica_poll(struct replica *replica) {
    if (os_child_is_running(replica->role) && os_now() - replica->start_time < PATIENCE)
        return REPLICA_RUNNING;
    os_child_end(replica->role);
    const struct board *board = board_of(replica);
    /* After a fork of the program's, the child that writes these is another process's. */
    bool is_finished = __atomic_load_n(&board->is_finished, __ATOMIC_ACQUIRE);
    struct uncopied *known = known_to(replica);
    replica->lists_first |= !is_finished && known->count && LOAD(board->uncopied.count);
    known->count = LOAD(board->uncopied.count);
    memcpy(known->ranges, board->uncopied.ranges, known->count * sizeof *known->ranges);
    if (is_finished)
        replica->failures = 0;
    else
        note_failure(replica);
    return is_finished ? REPLICA_FINISHED : REPLICA_FAILED;
}

void replica_discard(struct replica *replica) {
    os_child_end(replica->role);
    os_area_clear(replica->area);
}

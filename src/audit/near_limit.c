#include "audit/near_limit.h"

#include "audit/snapshot.h"
#include "audit/snapshot_file.h"
#include "heap/space.h"
#include "os/clock.h"
#include "os/memory_limit.h"
#include "os/process.h"
#include "profile/store.h"
#include "profile/store_file.h"
#include "world/pause.h"

/* Shares of the limit: the growth between two looks, and the room that is kept beyond a snapshot's
 * cost, for all that grows unseen. */
enum { STEP_SHARE = 64, MARGIN_SHARE = 8 };

/* A snapshot's tables grow with the slots and the sites, as Tenure's own do. */
enum { COST_PER_AREA_BYTE = 2 };

#define FIRST_LOOK (4 * MIB)
#define PATIENCE (2 * SECOND)

/* A heap that keeps shrinking and growing is looked at no more often than this. */
#define REST (10 * MILLISECOND)

static size_t next_look = FIRST_LOOK, step; /* which is 0 while there is no limit */
static uint64_t last_look;

/* Memory that was only asked for may never be touched, so a snapshot taken for that can be replaced
 * by one that is taken for memory in use. */
static PER_PROCESS enum alarm { CALM, ASKED_FOR, IN_USE } answered;

static size_t given_bytes(void) {
    return space_dirty_bytes() + LOAD(the_tally->history.usage[USAGE_MAPPED].bytes);
}

static struct memory_use read_use(void) {
    return process_options.memory_limit ? os_memory_use_of_process(process_options.memory_limit)
                                        : os_memory_use_of_cgroup();
}

static enum alarm alarm_at(struct memory_use use, size_t untouched_bytes) {
    size_t kept = use.limit / MARGIN_SHARE + COST_PER_AREA_BYTE * os_areas_mapped_bytes();
    if (use.used + kept >= use.limit) return IN_USE;
    return max_size(use.used + untouched_bytes, space_dirty_bytes()) + kept >= use.limit ? ASKED_FOR
                                                                                         : CALM;
}

/* It fails, and the tally serves, if it would take more than three quarters of the room. */
static void take_snapshot(const ucontext_t *caller) {
    struct memory_use use = read_use();
    /* Our own frames count as roots, since only they have the new block. */
    struct snapshot snapshot = {
        .cause = CAUSE_NEAR_LIMIT, .interrupted = caller, .area = AREA_SNAPSHOT};
    os_areas_allowance = excess_over(use.limit, use.used) / 4 * 3;
    snapshot_take(caller, &snapshot);
    os_areas_allowance = SIZE_MAX;
    if (snapshot.length && !snapshot.failure)
        snapshot_file_write_early(os_area_start(snapshot.area), snapshot.length);
    os_area_clear(snapshot.area);
}

/* Not once the last snapshot has been written, which it would replace. */
static bool is_wanted(void) {
    return LOAD(answered) != IN_USE && store_file_path() && !the_tally->snapshot_bytes;
}

static void look(const ucontext_t *caller, void *untouched_bytes) {
    size_t given = given_bytes();
    if (given < LOAD(next_look) || !is_wanted()) return;
    struct memory_use use = read_use();
    /* A process may yet be moved to a cgroup that has a limit. */
    STORE(step, use.limit / STEP_SHARE);
    STORE(next_look, given + (step ?: given));
    STORE(last_look, os_now_cheaply());
    enum alarm alarm = use.limit ? alarm_at(use, *(size_t *)untouched_bytes) : CALM;
    if (alarm <= answered || (use.is_shared && !os_memory_take_turn(PATIENCE))) return;
    STORE(answered, alarm);
    take_snapshot(caller);
    os_memory_end_turn();
}

/* Other threads that grow wait here, and so leave the room as it was read. */
void near_limit_poll(size_t untouched_bytes) {
    if (!store_is_open() || os_thread.critical_depth) return;
    size_t given = given_bytes(), next = LOAD(next_look), stride = LOAD(step);
    if (stride && given + 2 * stride < next && os_now_cheaply() - LOAD(last_look) > REST)
        STORE(next_look, given + stride);
    if (given >= next && is_wanted()) pause_try(look, &untouched_bytes, PATIENCE);
}

#include "gc/background.h"

#include "gc/annotation.h"
#include "os/clock.h"
#include "roots/replica.h"

/* The map follows. */
struct result {
    struct outcome outcome;
};

static struct replica replica = {CHILD_MARKING, AREA_MARKING_BOARD, .failures = 0};
static bool was_refused;

static struct garbage_map *map_of(struct result *result) { return (void *)(result + 1); }

/* A weak handle could revive a block meanwhile, and finalizing and moving need the marks here. */
static bool suits_program(void) { return !layout_area && !watched_layouts; }

bool background_is_at_hand(void) { return suits_program() && !was_refused; }

const char *background_obstacle(void) {
    return was_refused && !suits_program() ? "the program uses layouts, weak handles or finalizers"
                                           : replica_obstacle();
}

struct job {
    struct collection *collection;
    void (*mark)(struct collection *collection);
};

static bool mark_and_write_map(void *argument) {
    const struct job *job = argument;
    struct result *result = replica_result(&replica);
    uint64_t start = os_now();
    job->collection->is_in_replica = true;
    job->mark(job->collection);
    if (job->collection->failure) return false;
    bool only_oldest = job->collection->background == BACKGROUND_BESIDE_YOUNG;
    garbage_map_write(map_of(result), only_oldest);
    result->outcome = job->collection->outcome;
    size_t *marked = result->outcome.marked_bytes;
    for (unsigned younger = 0; only_oldest && younger < OLDEST; younger++) {
        marked[OLDEST] += marked[younger];
        marked[younger] = 0; /* They are not promoted. */
    }
    result->outcome.background_time = os_now() - start;
    return true;
}

bool background_start(struct collection *collection, void (*mark)(struct collection *collection)) {
    struct replica_work work = {mark_and_write_map, &(struct job){collection, mark},
                                sizeof(struct result) + garbage_map_size(), KEPT_COUNT};
    was_refused = !suits_program() ||
                  !replica_start(&replica, &collection->roots, work, &collection->failure);
    return !was_refused;
}

bool background_is_over(struct outcome *outcome, const struct garbage_map **map) {
    enum replica_state state = replica_poll(&replica);
    struct result *result = replica_result(&replica);
    *map = state == REPLICA_FINISHED ? map_of(result) : NULL;
    if (*map) {
        uint64_t pause = outcome->pause;
        *outcome = result->outcome;
        outcome->pause = pause;
    }
    return state != REPLICA_RUNNING;
}

void background_discard(void) { replica_discard(&replica); }

/* Graphs of objects, which other threads and finalizers collect and move meanwhile. */
#include "../support/assertions.h"
#include "model.h"
#include "world_steps.h"

enum { ROUNDS = 6 };

static struct world worlds[THREADS];

static void *prepare(int thread, unsigned seed) {
    if (thread == 0) world_steps_prepare();
    pthread_mutex_init(&worlds[thread].lock, NULL);
    worlds[thread].seed = seed;
    return &worlds[thread];
}

static void *mutate(void *world) {
    for (int i = 0; i < STEPS_PER_ROUND; i++) world_take_step(world);
    return NULL;
}

static struct { long reachable, dropped, kept, finalized, unfinalized, revived; } tally;

NOINLINE static void add_up(struct world *world) {
    pthread_mutex_lock(&world->lock);
    world_check(world);
    for (const struct shadow *shadow = world->shadows + world->last; shadow > world->shadows;
         shadow--) {
        bool is_dropped = !world_reaches(world, shadow) && !shadow->is_freed;
        tally.reachable += world_reaches(world, shadow);
        tally.dropped += is_dropped;
        tally.kept += is_dropped && tenure_handle_get(shadow->weak);
        tally.unfinalized += is_dropped && shadow->has_finalizer;
    }
    tally.finalized += world->finalized;
    tally.revived += world->revived;
    pthread_mutex_unlock(&world->lock);
}

static void check_round(void) {
    tenure_wait_for_finalizers();
    for (int i = 0; i < THREADS; i++) add_up(&worlds[i]);
}

static void check_totals(void) {
    assert_true(tally.reachable > ROUNDS * WORLD_ROOTS && tally.revived > 0);
    assert_true(tally.dropped > STEPS_PER_ROUND && statistics().moved_objects > STEPS_PER_ROUND);
    assert_in_range(tally.kept, 0, tally.dropped / 4);
    assert_in_range(tally.unfinalized, 0, tally.finalized / 3);
}

const struct model object_model = {ROUNDS, prepare, mutate, check_round, check_totals};

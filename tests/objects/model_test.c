/* Random work on graphs of objects, held to a shadow model, while other threads and finalizers
 * collect and move them. TEST_SEED picks another sequence. */
#include "../model/world_steps.h"
#include "objects.h"

enum { THREADS = 3, ROUNDS = 6, STEPS_PER_ROUND = 1500 };

static struct world worlds[THREADS];

static void *mutate(void *world) {
    for (int i = 0; i < STEPS_PER_ROUND; i++) world_take_step(world);
    return NULL;
}

struct tally {
    long reachable, dropped, kept, finalized, unfinalized, revived;
};

NOINLINE static void add_up(struct world *world, struct tally *tally) {
    pthread_mutex_lock(&world->lock);
    world_check(world);
    for (const struct shadow *shadow = world->shadows + world->last; shadow > world->shadows;
         shadow--) {
        bool is_dropped = !world_reaches(world, shadow) && !shadow->is_freed;
        tally->reachable += world_reaches(world, shadow);
        tally->dropped += is_dropped;
        tally->kept += is_dropped && tenure_handle_get(shadow->weak);
        tally->unfinalized += is_dropped && shadow->has_finalizer;
    }
    tally->finalized += world->finalized;
    tally->revived += world->revived;
    pthread_mutex_unlock(&world->lock);
}

static void objects_match_the_model(void) {
    world_steps_prepare();
    for (int i = 0; i < THREADS; i++) {
        pthread_mutex_init(&worlds[i].lock, NULL);
        worlds[i].seed = test_seed() * THREADS + i;
    }
    /* Summed over the rounds: a stale word may keep a big part of a graph for one of them. */
    struct tally tally = {0};
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++) threads[i] = start_thread(mutate, &worlds[i]);
        for (int i = 0; i < THREADS; i++) join(threads[i]);
        collect(OLDEST);
        tenure_wait_for_finalizers();
        for (int i = 0; i < THREADS; i++) add_up(&worlds[i], &tally);
    }
    assert_true(tally.reachable > ROUNDS * WORLD_ROOTS && tally.revived > 0);
    assert_true(tally.dropped > STEPS_PER_ROUND && statistics().moved_objects > STEPS_PER_ROUND);
    assert_in_range(tally.kept, 0, tally.dropped / 4);
    assert_in_range(tally.unfinalized, 0, tally.finalized / 3);
}

static const struct scenario scenarios[] = {
    SCENARIO(objects_match_the_model, COLLECT),
    SCENARIO(objects_match_the_model, COLLECT ":verify=1:collect_every=1M"),
    SCENARIO(objects_match_the_model, COLLECT ":verify=1:write_tracking=0:loh_threshold=4K"),
    SCENARIO(objects_match_the_model, COLLECT ":markers=2:loh_threshold=1M"),
    SCENARIO(objects_match_the_model, COLLECT ":verify=1:compact=1"),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

/* Random work on graphs, held to a shadow model. Each round's threads inherit the last round's
 * graphs, so blocks are freed by threads that did not allocate them. TEST_SEED picks another
 * sequence. */
#include "model/model.h"
#include "support/scenario.h"

static void hold_to(const struct model *model) {
    void *parts[THREADS];
    for (int i = 0; i < THREADS; i++) parts[i] = model->prepare(i, test_seed() * THREADS + i);
    for (int round = 0; round < model->rounds; round++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++) threads[i] = start_thread(model->mutate, parts[i]);
        for (int i = 0; i < THREADS; i++) join(threads[i]);
        scrub();
        if (is_collect_mode()) assert_int_equal(tenure_collect(OLDEST), 0);
        model->check_round();
    }
    model->check_totals();
}

static void heap_matches_the_model(void) { hold_to(&block_model); }

static void objects_match_the_model(void) { hold_to(&object_model); }

static const struct scenario scenarios[] = {
    IN_EVERY_MODE(heap_matches_the_model),
    SCENARIO(heap_matches_the_model, MANUAL ":loh_threshold=4K"),
    SCENARIO(heap_matches_the_model, MANUAL ":loh_threshold=1M"),
    SCENARIO(heap_matches_the_model, COLLECT ":verify=1:collect_every=1M"),
    SCENARIO(heap_matches_the_model, COLLECT ":verify=1:write_tracking=0:loh_threshold=4K"),
    SCENARIO(heap_matches_the_model, COLLECT ":markers=2:loh_threshold=1M"),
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

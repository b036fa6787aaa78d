/* Random work on object graphs, held to a shadow model: no blocks overlap, no reachable one is
 * lost, and unreachable ones are reclaimed. Each round's threads inherit the last round's graphs,
 * so blocks are freed by threads that did not allocate them. TEST_SEED picks another sequence. */
#include "model/steps.h"
#include "support/scenario.h"

enum { THREADS = 3, ROUNDS = 40, STEPS_PER_ROUND = 1500 };

static struct graph graphs[THREADS];

static void *mutate(void *graph) {
    for (int i = 0; i < STEPS_PER_ROUND; i++) take_random_step(graph);
    /* Leaves room in the shadow for the next round. */
    while (graph_trace(graph) >= GRAPH_NODES - STEPS_PER_ROUND)
        graph_store(graph, graph_random_slot(graph), (struct edge){NO_NODE, 0});
    return NULL;
}

static int by_address(const void *left, const void *right) {
    uintptr_t first = (*(struct node *const *)left)->hidden_address;
    uintptr_t second = (*(struct node *const *)right)->hidden_address;
    return (first < second) - (first > second);
}

NOINLINE static void check_reachable_nodes(void) {
    static const struct node *sorted[THREADS * GRAPH_NODES];
    size_t count = 0;
    for (struct graph *graph = graphs; graph < graphs + THREADS; graph++)
        for (struct node *node = graph->nodes; node < graph->nodes + GRAPH_NODES; node++) {
            if (node->state != NODE_REACHABLE) continue;
            graph_check_node(graph, node);
            sorted[count++] = node;
        }
    assert_true(count > GRAPH_ROOTS);
    qsort(sorted, count, sizeof(struct node *), by_address);
    for (size_t i = 1; i < count; i++) {
        size_t size = sorted[i - 1]->size ? sorted[i - 1]->size : 1;
        assert_true(node_block(sorted[i - 1]) + size <= node_block(sorted[i]));
    }
}

struct tally {
    long dropped, kept;
};

/* The serial number tells a block that was kept from a newer one in its place. */
static void bury(const struct node *node, struct tally *tally) {
    char *block = node_block(node);
    if (!is_collect_mode()) {
        free(block);
    } else if (node->size >= sizeof node->serial) {
        tally->dropped++;
        tally->kept += !is_reclaimed(block) && *(uint64_t *)block == node->serial;
    }
}

NOINLINE static void bury_dropped_nodes(struct tally *tally) {
    for (struct graph *graph = graphs; graph < graphs + THREADS; graph++)
        for (struct node *node = graph->nodes; node < graph->nodes + GRAPH_NODES; node++) {
            if (node->state != NODE_DROPPED) continue;
            bury(node, tally);
            node->state = NODE_UNUSED;
        }
}

static void heap_matches_the_model(void) {
    for (int i = 0; i < THREADS; i++) graphs[i].seed = test_seed() * THREADS + i;

    struct tally tally = {0};
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++) threads[i] = start_thread(mutate, &graphs[i]);
        for (int i = 0; i < THREADS; i++) join(threads[i]);
        scrub();
        if (is_collect_mode()) assert_int_equal(tenure_collect(OLDEST), 0);
        bury_dropped_nodes(&tally);
        check_reachable_nodes();
    }
    if (!is_collect_mode()) return;
    assert_true(tally.dropped > STEPS_PER_ROUND);
    /* A stale word in an exited thread's stack keeps everything that its block leads to. */
    assert_in_range(tally.kept, 0, tally.dropped / 10);
}

static const struct scenario scenarios[] = {
    IN_EVERY_MODE(heap_matches_the_model),
    SCENARIO(heap_matches_the_model, MANUAL ":loh_threshold=4K"),
    SCENARIO(heap_matches_the_model, MANUAL ":loh_threshold=1M"),
    SCENARIO(heap_matches_the_model, COLLECT ":verify=1:collect_every=1M"),
    SCENARIO(heap_matches_the_model, COLLECT ":verify=1:write_tracking=0:loh_threshold=4K"),
    SCENARIO(heap_matches_the_model, COLLECT ":markers=2:loh_threshold=1M"),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

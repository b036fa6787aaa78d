/* Graphs of blocks from malloc: none overlap, no reachable one is lost, and unreachable ones are
 * reclaimed. */
#include "../support/assertions.h"
#include "model.h"
#include "steps.h"

enum { ROUNDS = 40 };

static struct graph graphs[THREADS];

static void *prepare(int thread, unsigned seed) {
    graphs[thread].seed = seed;
    return &graphs[thread];
}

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

static struct { long dropped, kept; } tally;

/* The serial number tells a block that was kept from a newer one in its place. */
static void bury(const struct node *node) {
    char *block = node_block(node);
    if (!is_collect_mode()) {
        free(block);
    } else if (node->size >= sizeof node->serial) {
        tally.dropped++;
        tally.kept += !is_reclaimed(block) && *(uint64_t *)block == node->serial;
    }
}

NOINLINE static void bury_dropped_nodes(void) {
    for (struct graph *graph = graphs; graph < graphs + THREADS; graph++)
        for (struct node *node = graph->nodes; node < graph->nodes + GRAPH_NODES; node++) {
            if (node->state != NODE_DROPPED) continue;
            bury(node);
            node->state = NODE_UNUSED;
        }
}

static void check_round(void) {
    bury_dropped_nodes();
    check_reachable_nodes();
}

static void check_totals(void) {
    if (!is_collect_mode()) return;
    assert_true(tally.dropped > STEPS_PER_ROUND);
    /* A stale word in an exited thread's stack keeps everything that its block leads to. */
    assert_in_range(tally.kept, 0, tally.dropped / 10);
}

const struct model block_model = {ROUNDS, prepare, mutate, check_round, check_totals};

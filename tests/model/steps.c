/* To extend the model, write a step and give it a weight in the table at the end. */
#include "steps.h"

#include <malloc.h>

#include "weights.h"

/* The shadow hides addresses, so a step must hold a real one until the graph does. */
static void keep_until_here(const void *pointer) {
    __asm__ volatile("" : : "r"(pointer) : "memory");
}

static size_t random_size(struct graph *graph) {
    size_t per_mille = graph_random(graph, 1000);
    if (per_mille < 800) return graph_random(graph, 256);
    if (per_mille < 900) return (16UL << graph_random(graph, 10)) - 1 + graph_random(graph, 3);
    if (per_mille < 980) return graph_random(graph, 20 * KB);
    if (per_mille < 990) return 85000 - 2 + graph_random(graph, 4);
    return graph_random(graph, per_mille < 999 ? 300 * KB : 5 * MB);
}

static struct edge random_edge_to(struct graph *graph, int target) {
    size_t size = graph->nodes[target].size;
    const size_t offsets[] = {0, 0, graph_random(graph, size + 1), size};
    return (struct edge){target, offsets[graph_random(graph, COUNT(offsets))]};
}

static int random_target(struct graph *graph) { return graph_random_slot(graph).edge->target; }

/* Where it can, the new node goes in front of what the slot held, so that the graph grows deep. */
static void attach(struct graph *graph, void *block, size_t size, size_t alignment) {
    REQUIRE(block && (uintptr_t)block % alignment == 0, "got %p for %zu bytes aligned to %zu",
            block, size, alignment);
    int index = graph_add(graph, block, size);
    struct slot slot = graph_random_slot(graph);
    if (node_edge_count(&graph->nodes[index]) > 0)
        graph_store(graph, node_slot(&graph->nodes[index], 0), *slot.edge);
    graph_store(graph, slot, random_edge_to(graph, index));
    keep_until_here(block);
}

static size_t natural_alignment(size_t size) { return size < 16 ? 8 : 16; }

static void step_malloc(struct graph *graph) {
    size_t size = random_size(graph);
    attach(graph, malloc(size), size, natural_alignment(size));
}

static void step_calloc(struct graph *graph) {
    size_t size = random_size(graph);
    void *block = calloc(1, size);
    REQUIRE(block && is_all(block, 0, size), "calloc did not clear %zu bytes", size);
    attach(graph, block, size, natural_alignment(size));
}

static void step_memalign(struct graph *graph) {
    size_t size = random_size(graph), alignment = 8UL << graph_random(graph, 16);
    attach(graph, memalign(alignment, size), size, alignment);
}

/* Any node may be the target, which makes cycles and shared children. */
static void step_link(struct graph *graph) {
    struct edge edge = random_edge_to(graph, random_target(graph));
    graph_store(graph, graph_random_slot(graph), edge);
}

static void step_unlink(struct graph *graph) {
    graph_store(graph, graph_random_slot(graph), (struct edge){NO_NODE, 0});
}

/* Returns a checked node that is ready for graph_replace, or NO_NODE. */
static int choose_victim(struct graph *graph) {
    int index = random_target(graph);
    if (index == NO_NODE) return NO_NODE;
    graph_trace(graph);
    graph_check_node(graph, &graph->nodes[index]);
    return index;
}

static void step_free(struct graph *graph) {
    int index = choose_victim(graph);
    if (index == NO_NODE) return;
    /* Unlinked first: what only this block holds may be reclaimed as soon as it is freed. */
    void *block = node_block(&graph->nodes[index]);
    graph_replace(graph, index, NULL, 0);
    free(block);
}

static void step_realloc(struct graph *graph) {
    int index = choose_victim(graph);
    if (index == NO_NODE) return;
    struct node *node = &graph->nodes[index];
    size_t size = 1 + random_size(graph), kept = size < node->size ? size : node->size;
    /* A shrinking block may lose edges, whose targets graph_replace still writes to. */
    void *children[NODE_EDGES] = {0};
    for (int i = 0; i < node_edge_count(node); i++) children[i] = *node_slot(node, i).pointer;

    void *copy = memcpy(touched(kept), node_block(node), kept);
    void *block = realloc(node_block(node), size);
    REQUIRE(block && memcmp(block, copy, kept) == 0, "realloc from %zu to %zu bytes lost data",
            node->size, size);
    free(copy);
    graph_replace(graph, index, block, size);
    keep_until_here(block);
    for (int i = 0; i < NODE_EDGES; i++) keep_until_here(children[i]);
}

static void step_collect(struct graph *graph) {
    int generation = (int)graph_random(graph, TENURE_GENERATIONS);
    if (is_collect_mode()) MUST(tenure_collect(generation) == 0);
}

static void step_trim(struct graph *graph) { malloc_trim(graph_random(graph, 2) * MB); }

static const struct {
    void (*take)(struct graph *graph);
    size_t weight;
} steps[] = {
    {step_malloc, 350},  {step_calloc, 80}, {step_memalign, 70},
    {step_link, 200},    {step_unlink, 50}, {step_free, 150},
    {step_realloc, 100}, {step_collect, 3}, {step_trim, 1},
};

void take_random_step(struct graph *graph) { CHOOSE_BY_WEIGHT(steps, &graph->seed).take(graph); }

#include "graph.h"

#include <malloc.h>

enum { WORD = sizeof(void *), LONGEST_WALK = 32 };

static atomic_uint_fast64_t last_serial;

static int header_words(const struct node *node) {
    return node->size / WORD > NODE_EDGES ? 1 + NODE_EDGES : (int)(node->size / WORD);
}

int node_edge_count(const struct node *node) {
    return header_words(node) > 0 ? header_words(node) - 1 : 0;
}

static struct slot root_slot(struct graph *graph, size_t index) {
    return (struct slot){&graph->roots[index], &graph->root_edges[index]};
}

struct slot node_slot(struct node *node, size_t index) {
    return (struct slot){(void **)node_block(node) + 1 + index, &node->edges[index]};
}

static void *pointer_for(const struct graph *graph, struct edge edge) {
    return edge.target == NO_NODE ? NULL : node_block(&graph->nodes[edge.target]) + edge.offset;
}

size_t graph_random(struct graph *graph, size_t limit) { return rand_r(&graph->seed) % limit; }

struct slot graph_random_slot(struct graph *graph) {
    struct slot slot = root_slot(graph, graph_random(graph, GRAPH_ROOTS));
    for (size_t steps = graph_random(graph, LONGEST_WALK); steps > 0; steps--) {
        struct node *node = &graph->nodes[slot.edge->target];
        if (node_edge_count(node) == 0) break;
        slot = node_slot(node, graph_random(graph, node_edge_count(node)));
    }
    return slot;
}

void graph_store(struct graph *graph, struct slot slot, struct edge edge) {
    *slot.edge = edge;
    *slot.pointer = pointer_for(graph, edge);
}

static void stamp(struct graph *graph, struct node *node) {
    memset(node_block(node), (unsigned char)node->serial, node->size);
    if (header_words(node) > 0) *(uint64_t *)node_block(node) = node->serial;
    for (int i = 0; i < NODE_EDGES; i++) {
        if (i < node_edge_count(node))
            graph_store(graph, node_slot(node, i), node->edges[i]);
        else
            node->edges[i] = (struct edge){NO_NODE, 0};
    }
}

int graph_add(struct graph *graph, void *block, size_t size) {
    int index = NO_NODE + 1;
    while (index < GRAPH_NODES && graph->nodes[index].state != NODE_UNUSED) index++;
    REQUIRE(index < GRAPH_NODES, "the shadow is full");
    graph->nodes[index] = (struct node){NODE_REACHABLE, hide(block), size, ++last_serial, {{0}}};
    stamp(graph, &graph->nodes[index]);
    return index;
}

static void retarget(struct graph *graph, struct slot slot, int index) {
    if (slot.edge->target != index) return;
    bool is_gone = graph->nodes[index].state == NODE_UNUSED;
    graph_store(graph, slot, (struct edge){is_gone ? NO_NODE : index, 0});
}

void graph_replace(struct graph *graph, int index, void *block, size_t size) {
    struct node *replaced = &graph->nodes[index];
    replaced->hidden_address = hide(block);
    replaced->size = size;
    if (block)
        stamp(graph, replaced);
    else
        replaced->state = NODE_UNUSED;

    for (int i = 0; i < GRAPH_ROOTS; i++) retarget(graph, root_slot(graph, i), index);
    for (struct node *node = graph->nodes; node < graph->nodes + GRAPH_NODES; node++)
        for (int i = 0; node->state == NODE_REACHABLE && i < node_edge_count(node); i++)
            retarget(graph, node_slot(node, i), index);
}

static int visit(struct graph *graph, int index) {
    struct node *node = &graph->nodes[index];
    if (node->state != NODE_DROPPED) return 0;
    node->state = NODE_REACHABLE;
    int count = 1;
    for (int i = 0; i < NODE_EDGES; i++) count += visit(graph, node->edges[i].target);
    return count;
}

int graph_trace(struct graph *graph) {
    for (int i = 0; i < GRAPH_NODES; i++)
        if (graph->nodes[i].state == NODE_REACHABLE) graph->nodes[i].state = NODE_DROPPED;
    int count = 0;
    for (int i = 0; i < GRAPH_ROOTS; i++) count += visit(graph, graph->root_edges[i].target);
    return count;
}

void graph_check_node(const struct graph *graph, const struct node *node) {
    char *block = node_block(node);
    REQUIRE(!is_reclaimed(block), "a reachable block of %zu bytes was reclaimed", node->size);
    REQUIRE(malloc_usable_size(block) >= node->size, "a block of %zu bytes is short", node->size);

    size_t header = (size_t)header_words(node) * WORD;
    bool is_right = is_all(block + header, (unsigned char)node->serial, node->size - header) &&
                    (header == 0 || *(uint64_t *)block == node->serial);
    for (int i = 0; i < node_edge_count(node); i++)
        is_right &= ((void **)block)[1 + i] == pointer_for(graph, node->edges[i]);
    REQUIRE(is_right, "a reachable block of %zu bytes was overwritten", node->size);
}

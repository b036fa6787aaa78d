/* A graph of real blocks beside a shadow of what they must hold. One thread at a time uses it. */
#ifndef TESTS_MODEL_GRAPH_H
#define TESTS_MODEL_GRAPH_H

#include "../support/common.h"

enum { GRAPH_NODES = 4096, GRAPH_ROOTS = 128, NODE_EDGES = 3, NO_NODE = 0 };

/* A pointer, as the shadow knows it: to any byte of a node, or just past its end. */
struct edge {
    int target;
    size_t offset;
};

/* A block holds its serial number, then its edges, as far as they fit; the rest is one byte,
 * repeated. */
struct node {
    enum { NODE_UNUSED, NODE_REACHABLE, NODE_DROPPED } state;
    uintptr_t hidden_address;
    size_t size;
    uint64_t serial;
    struct edge edges[NODE_EDGES];
};

struct graph {
    unsigned seed;
    void *roots[GRAPH_ROOTS];
    struct edge root_edges[GRAPH_ROOTS];
    struct node nodes[GRAPH_NODES];
};

/* A place for a pointer, in the program's memory and in the shadow. */
struct slot {
    void **pointer;
    struct edge *edge;
};

size_t graph_random(struct graph *graph, size_t limit);

/* A root, or an edge of a reachable node. */
struct slot graph_random_slot(struct graph *graph);
void graph_store(struct graph *graph, struct slot slot, struct edge edge);

/* Stamps a new block and returns its node, which the caller must store somewhere. */
int graph_add(struct graph *graph, void *block, size_t size);

/* Gives a node the block that realloc returned, or none after free, and updates what points to it.
 * Needs a graph_trace from before the old block was given up. */
void graph_replace(struct graph *graph, int index, void *block, size_t size);

/* Marks as dropped the nodes that cannot be reached, and counts the others. A dropped block is not
 * written again. */
int graph_trace(struct graph *graph);

/* Dies unless the block holds what the shadow says. */
void graph_check_node(const struct graph *graph, const struct node *node);

int node_edge_count(const struct node *node);
struct slot node_slot(struct node *node, size_t index);
static inline char *node_block(const struct node *node) { return reveal(node->hidden_address); }

#endif

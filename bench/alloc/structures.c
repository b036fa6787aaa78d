/* Data structures that are built up and then freed as a whole. */
#include <stdbool.h>
#include <string.h>

#include "workloads.h"

struct node {
    uint64_t stamp;
    struct node *left, *right;
};

static struct node *tree_build(size_t nodes, size_t node_size) {
    struct node *node = block_new(node_size, nodes);
    node->left = nodes > 1 ? tree_build(nodes / 2, node_size) : NULL;
    node->right = nodes > 2 ? tree_build((nodes - 1) / 2, node_size) : NULL;
    return node;
}

static uint64_t tree_retire(struct node *node) {
    uint64_t sum = node->left ? tree_retire(node->left) : 0;
    if (node->right) sum += tree_retire(node->right);
    return sum + block_retire(node);
}

uint64_t trees(struct shape shape) {
    uint64_t random = 1, checksum = 0;
    for (size_t done = 0; done < shape.operations; done += shape.live) {
        size_t node_size = random_between(&random, shape.least, shape.most);
        checksum = checksum_add(checksum, tree_retire(tree_build(shape.live, node_size)));
    }
    return checksum;
}

/* Each round draws from another band of sizes, so what it frees suits the next only if recycled. */
static uint64_t bursts(struct shape shape, bool in_reverse) {
    void **blocks = checked(malloc(shape.live * sizeof *blocks));
    uint64_t random = 1, checksum = 0;
    for (size_t done = 0; done < shape.operations; done += shape.live) {
        size_t least = random_size(&random, shape.least, shape.most * 2 / 3);
        for (size_t i = 0; i < shape.live; i++)
            blocks[i] = block_new(random_between(&random, least, least * 3 / 2), done + i);
        for (size_t i = 0; i < shape.live; i++)
            checksum =
                checksum_add(checksum, block_retire(blocks[in_reverse ? shape.live - 1 - i : i]));
    }
    free(blocks);
    return checksum;
}

uint64_t bursts_in_order(struct shape shape) { return bursts(shape, false); }
uint64_t bursts_in_reverse(struct shape shape) { return bursts(shape, true); }

/* Strings take turns to grow by up to `least` bytes, and start again at a random length. */
uint64_t growing_strings(struct shape shape) {
    struct string {
        unsigned char *text;
        size_t length, final_length;
    } *strings = checked(calloc(shape.live, sizeof *strings));
    uint64_t random = 1, checksum = 0;
    for (size_t i = 0; i < shape.operations; i++) {
        struct string *string = &strings[random_below(&random, shape.live)];
        if (string->length >= string->final_length) {
            if (string->text) checksum = checksum_add(checksum, string->text[string->length / 2]);
            free(string->text);
            *string =
                (struct string){.final_length = random_size(&random, shape.least, shape.most)};
        }
        size_t added = random_between(&random, 1, shape.least);
        string->text = checked(realloc(string->text, string->length + added));
        memset(string->text + string->length, (unsigned char)i, added);
        string->length += added;
    }
    for (size_t i = 0; i < shape.live; i++) free(strings[i].text);
    free(strings);
    return checksum;
}

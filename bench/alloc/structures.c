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

struct fork {
    struct fork *left, *right;
};

static struct fork *forks_grow(size_t count) {
    if (!count) return NULL;
    struct fork *fork = checked(malloc(sizeof *fork));
    fork->left = forks_grow(count / 2);
    fork->right = forks_grow((count - 1) / 2);
    return fork;
}

static size_t forks_count(const struct fork *fork) {
    return fork ? 1 + forks_count(fork->left) + forks_count(fork->right) : 0;
}

static void forks_free(struct fork *fork) {
    if (!fork) return;
    forks_free(fork->left);
    forks_free(fork->right);
    free(fork);
}

/* Nodes are two pointers and nothing else. Trees of several depths come and go beside one that
 * lasts. */
uint64_t bare_trees(struct shape shape) {
    enum { DEPTHS = 6 };
    struct fork *lasting = forks_grow(shape.live);
    uint64_t checksum = 0;
    for (size_t done = 0, round = 0; done < shape.operations; round++) {
        size_t count = shape.live >> round % DEPTHS;
        struct fork *tree = forks_grow(count);
        checksum = checksum_add(checksum, forks_count(tree));
        forks_free(tree);
        done += count;
    }
    checksum = checksum_add(checksum, forks_count(lasting));
    forks_free(lasting);
    return checksum;
}

static uint64_t filled_batch(unsigned char **blocks, size_t count, size_t size) {
    uint64_t checksum = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned char *block = blocks[i] = checked(malloc(size));
        for (size_t byte = 0; byte < size; byte++) block[byte] = (unsigned char)(i + byte);
    }
    for (size_t i = 0; i < count / 2; i++)
        checksum = checksum_add(checksum, block_retire(blocks[i]));
    for (size_t i = count; i > count / 2; i--)
        checksum = checksum_add(checksum, block_retire(blocks[i - 1]));
    return checksum;
}

/* Batches of 25 to `live` equal blocks are filled byte by byte, and freed half in order and half in
 * reverse. Each length of batch gets the same share of the calls. */
uint64_t filled_batches(struct shape shape) {
    unsigned char **blocks = checked(malloc(shape.live * sizeof *blocks));
    uint64_t random = 1, checksum = 0;
    for (size_t done = 0; done < shape.operations;) {
        size_t size = random_between(&random, shape.least, shape.most);
        for (size_t count = 25; count <= shape.live; count *= 4, done += shape.live)
            for (size_t batch = 0; batch < shape.live / count; batch++)
                checksum = checksum_add(checksum, filled_batch(blocks, count, size));
    }
    free(blocks);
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

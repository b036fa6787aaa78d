#include "collector.h"

#include <string.h>

/* One item in this many replaces a live one, so the old generation gathers garbage as well. */
enum { SURVIVAL_ODDS = 32 };

enum { TREE_DEPTH = 9, TREE_NODES = (2 << TREE_DEPTH) - 1, LIST_CELLS = 1000 };
enum { WORDS = 32, SHORTEST_WORD = 8, LONGEST_WORD = 120, CHAIN_ENTRIES = 4 };

struct node {
    struct node *left, *right;
    uint64_t value;
};

static struct node *tree_of_depth(int depth, uint64_t value) {
    struct node *node = allocate(sizeof *node);
    node->value = value;
    node->left = depth ? tree_of_depth(depth - 1, value + 1) : NULL;
    node->right = depth ? tree_of_depth(depth - 1, value + 2) : NULL;
    return node;
}

static void *tree_make(uint64_t *random) {
    return tree_of_depth(TREE_DEPTH, random_below(random, MB));
}

static uint64_t tree_check(const void *item) {
    const struct node *node = item;
    return node->value + (node->left ? tree_check(node->left) + tree_check(node->right) : 0);
}

struct cell {
    struct cell *next;
    uint64_t value;
};

static void *list_make(uint64_t *random) {
    struct cell *head = NULL;
    uint64_t base = random_below(random, MB);
    for (size_t i = 0; i < LIST_CELLS; i++) {
        struct cell *cell = allocate(sizeof *cell);
        *cell = (struct cell){head, base + i};
        head = cell;
    }
    return head;
}

static uint64_t list_check(const void *item) {
    uint64_t sum = 0;
    for (const struct cell *cell = item; cell; cell = cell->next) sum += cell->value;
    return sum;
}

static char *word_make(uint64_t *random) {
    size_t length = random_between(random, SHORTEST_WORD, LONGEST_WORD);
    char *word = allocate(length + 1);
    memset(word, 'a' + (int)(length % 26), length);
    word[length] = '\0';
    return word;
}

static uint64_t word_check(const char *word) { return strlen(word) * (unsigned char)*word; }

static void *sentence_make(uint64_t *random) {
    char **words = allocate(WORDS * sizeof *words);
    for (size_t i = 0; i < WORDS; i++) words[i] = word_make(random);
    return words;
}

static uint64_t sentence_check(const void *item) {
    char *const *words = item;
    uint64_t sum = 0;
    for (size_t i = 0; i < WORDS; i++) sum += word_check(words[i]);
    return sum;
}

static uint64_t make_and_mostly_drop(const struct workload *workload, void **table, size_t count,
                                     uint64_t *random) {
    void *item = workload->make(random);
    if (random_below(random, SURVIVAL_ODDS) == 0) table[random_below(random, count)] = item;
    return workload->check(item);
}

struct entry {
    struct entry *next;
    char *value;
};

static struct entry *entry_make(struct entry *next, uint64_t *random) {
    struct entry *entry = allocate(sizeof *entry);
    *entry = (struct entry){next, word_make(random)};
    return entry;
}

static void *chain_make(uint64_t *random) {
    struct entry *chain = NULL;
    for (size_t i = 0; i < CHAIN_ENTRIES; i++) chain = entry_make(chain, random);
    return chain;
}

static uint64_t chain_check(const void *item) {
    uint64_t sum = 0;
    for (const struct entry *entry = item; entry; entry = entry->next)
        sum += word_check(entry->value);
    return sum;
}

/* Each request makes some temporaries, and one in four stores into a random bucket. That dirties
 * old pages everywhere, which is the hard case for a generational collector. */
static uint64_t serve_hash_request(const struct workload *workload, void **table, size_t count,
                                   uint64_t *random) {
    uint64_t sum = workload->check(workload->make(random));
    if (random_below(random, 4)) return sum;
    void **bucket = &table[random_below(random, count)];
    struct entry *first = *bucket;
    if (random_below(random, 2))
        *bucket = entry_make(first->next, random);
    else
        first->next->value = word_make(random);
    return sum;
}

enum {
    TREE_BYTES = TREE_NODES * 32, /* as both collectors round a node */
    LIST_BYTES = LIST_CELLS * 32, /* both pad by a byte, for past-the-end pointers */
    WORD_BYTES = (SHORTEST_WORD + LONGEST_WORD) / 2 + 10,
    SENTENCE_BYTES = WORDS * (WORD_BYTES + sizeof(char *)),
    CHAIN_BYTES = CHAIN_ENTRIES * (32 + WORD_BYTES),
};

const struct workload workloads[] = {
    {"trees", 1, TREE_BYTES, tree_make, tree_check, make_and_mostly_drop},
    {"lists", 1, LIST_BYTES, list_make, list_check, make_and_mostly_drop},
    {"strings", 1, SENTENCE_BYTES, sentence_make, sentence_check, make_and_mostly_drop},
    {"hash-table", 1, CHAIN_BYTES, chain_make, chain_check, serve_hash_request},
    {"two-threads", 2, TREE_BYTES, tree_make, tree_check, make_and_mostly_drop},
    {0},
};

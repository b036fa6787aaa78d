/* Threads trade blocks of all sizes through the whole malloc family, and check every one. */
#include "case.h"
#include <malloc.h>

enum { THREADS = 4, STEPS = 10000, SLOTS = 2048, DENSE_BYTES = 256, STRIDE = 509 };

struct item {
    size_t size;
    unsigned seed;
    uintptr_t *child; /* holds its own address, hidden */
};

static struct item *_Atomic *table;

static size_t pick_size(unsigned *random) {
    int rank = rand_r(random) % 4000;
    long limit = rank < 3000   ? 200
                 : rank < 3800 ? 4000
                 : rank < 3970 ? 100000
                 : rank < 3997 ? MB
                               : 12 * MB;
    return sizeof(struct item) + rand_r(random) % limit;
}

static size_t next_stamped(size_t at) { return at + (at < DENSE_BYTES ? 1 : STRIDE); }

/* The high bit keeps a stamp from looking like a pointer. */
static uint8_t stamp_at(const struct item *item, size_t at) { return (item->seed + at) | 0x80; }

static struct item *stamp(struct item *item, size_t size, unsigned *random) {
    item->size = size;
    item->seed = rand_r(random);
    for (size_t at = sizeof *item; at < size; at = next_stamped(at))
        ((uint8_t *)item)[at] = stamp_at(item, at);
    return item;
}

static void check(const struct item *item, size_t limit) {
    for (size_t at = sizeof *item; at < item->size && at < limit; at = next_stamped(at))
        REQUIRE(((const uint8_t *)item)[at] == stamp_at(item, at), "byte %zu of %zu changed", at,
                item->size);
    REQUIRE(!item->child || (*item->child == hide(item->child) && !is_reclaimed(item->child)),
            "lost a child");
}

static struct item *create(unsigned *random) {
    size_t size = pick_size(random), alignment = 16UL << rand_r(random) % 14;
    int way = rand_r(random) % 4;
    struct item *item = way == 0   ? calloc(1, size)
                        : way == 1 ? memalign(alignment, size)
                                   : malloc(size);
    MUST(item && malloc_usable_size(item) >= size);
    REQUIRE(way != 0 || is_all(item, 0, size), "calloc gave dirty memory");
    REQUIRE(way != 1 || (uintptr_t)item % alignment == 0, "memalign missed %zu", alignment);
    item->child = NULL;
    return stamp(item, size, random);
}

static struct item *resize(struct item *item, unsigned *random) {
    bool grows = rand_r(random) % 3 == 0 && item->size < 16 * MB;
    size_t size = grows ? item->size + item->size / 3 : pick_size(random);
    item = realloc(item, size);
    MUST(item);
    check(item, size);
    return stamp(item, size, random);
}

/* A collector gets half of them. */
static void discard(void *block, unsigned *random) {
    if (!is_collect_mode() || rand_r(random) % 2) free(block);
}

static struct item *change(struct item *item, unsigned *random) {
    check(item, SIZE_MAX);
    int action = rand_r(random) % 8;
    if (action < 3) return resize(item, random);
    discard(item->child, random);
    if (action >= 6) {
        discard(item, random);
        return NULL;
    }
    item->child = touched(sizeof *item->child + rand_r(random) % 300);
    *item->child = hide(item->child);
    return item;
}

static void *trade(void *seed) {
    unsigned random = (uintptr_t)seed;
    for (int step = 0; step < STEPS; step++) {
        struct item *_Atomic *slot = &table[rand_r(&random) % SLOTS];
        struct item *item = atomic_exchange(slot, NULL);
        item = item ? change(item, &random) : create(&random);
        /* Another thread may have filled the slot meanwhile. */
        while (item && (item = atomic_exchange(slot, item))) item = change(item, &random);
        if (step == STEPS / 2) malloc_trim(0);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    table = calloc(SLOTS, sizeof *table);
    for (uintptr_t i = 0; i < THREADS; i++) threads[i] = start_thread(trade, (void *)i);
    for (int i = 0; i < THREADS; i++) join(threads[i]);
    for (int i = 0; i < SLOTS; i++)
        if (table[i]) check(table[i], SIZE_MAX);
}

#include "gc/record_pool.h"

#include <string.h>

#include "gc/generation.h"
#include "gc/layout.h"

static void note_young(struct record_pool *pool, uint32_t number) {
    pool->first_young = pool->end_young ? (uint32_t)min_size(pool->first_young, number) : number;
    pool->end_young = (uint32_t)max_size(pool->end_young, number + 1);
}

uint32_t record_new(struct record_pool *pool, uintptr_t target) {
    uint32_t number = pool->first_unused;
    if (number) {
        pool->first_unused = ((struct record_head *)record_at(pool, number))->next;
    } else {
        number = pool->last + 1;
        if (number >> LAYOUT_NUMBER_BITS ||
            !os_area_grow(pool->area, (number + 1) * pool->record_bytes))
            return 0;
        if (!pool->records) pool->records = os_area_start(pool->area);
        pool->last = number;
    }
    struct record_head *head = memset(record_at(pool, number), 0, pool->record_bytes);
    head->target = target;
    note_young(pool, number);
    return number;
}

void record_delete(struct record_pool *pool, uint32_t number) {
    struct record_head *head = memset(record_at(pool, number), 0, pool->record_bytes);
    head->next = pool->first_unused;
    pool->first_unused = number;
}

void records_visit(struct record_pool *pool, void (*visit)(uint32_t number)) {
    bool all = generations.collected == OLDEST;
    uint32_t first = all ? 1 : pool->first_young, end = all ? pool->last + 1 : pool->end_young;
    pool->first_young = pool->end_young = 0;
    for (uint32_t number = first; number < end; number++) {
        const struct record_head *head = record_at(pool, number);
        if (head->target) visit(number);
        if (head->target && state_generation(generation_state_at(head->target)) < OLDEST)
            note_young(pool, number);
    }
}

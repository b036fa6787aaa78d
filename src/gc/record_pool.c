#include "gc/record_pool.h"

#include <string.h>

#include "gc/generation.h"
#include "gc/layout.h"

/* A young collection reads a byte for each group, and every record of a group with a new one. */
enum { GROUP_RECORDS = 128 };

static size_t group_count(const struct record_pool *pool) {
    return pool->last ? pool->last / GROUP_RECORDS + 1 : 0;
}

/* Maps room for the group that holds this number. */
static bool grow(struct record_pool *pool, size_t number) {
    size_t groups = number / GROUP_RECORDS + 1;
    if (number >> LAYOUT_NUMBER_BITS || !os_area_grow(pool->age_area, groups) ||
        !os_area_grow(pool->area, groups * GROUP_RECORDS * pool->record_bytes))
        return false;
    if (pool->records) return true;
    pool->ages = os_area_start(pool->age_area);
    STORE(pool->records, os_area_start(pool->area));
    return true;
}

uint32_t record_new(struct record_pool *pool, uintptr_t target) {
    uint32_t number = pool->first_unused;
    if (number) {
        pool->first_unused = ((struct record_head *)record_at(pool, number))->next;
    } else {
        number = pool->last + 1;
        if ((!pool->last || number % GROUP_RECORDS == 0) && !grow(pool, number)) return 0;
        pool->last = number;
    }
    *(struct record_head *)record_at(pool, number) = (struct record_head){target, 0};
    pool->ages[number / GROUP_RECORDS] = 0;
    return number;
}

void record_delete(struct record_pool *pool, uint32_t number) {
    struct record_head *head = memset(record_at(pool, number), 0, pool->record_bytes);
    head->next = pool->first_unused;
    pool->first_unused = number;
}

void records_visit(struct record_pool *pool, void (*visit)(uint32_t number)) {
    for (uint32_t group = 0, count = group_count(pool); group < count; group++) {
        if (pool->ages[group] > generations.collected) continue;
        for (uint32_t number = group * GROUP_RECORDS; number < (group + 1) * GROUP_RECORDS;
             number++)
            if (((const struct record_head *)record_at(pool, number))->target) visit(number);
    }
}

/* Every condemned target is promoted or dies, so none needs looking at. */
void records_age(struct record_pool *pool) {
    if (!pool->ages) return;
    size_t oldest_promoted = min_size(generations.collected, OLDEST - 1);
    for (uint8_t *age = pool->ages, *end = age + group_count(pool); age != end; age++)
        *age += *age <= oldest_promoted;
}

#include "objects/pool.h"

#include <string.h>

#include "gc/generation.h"
#include "objects/layout.h"

/* A young collection reads a byte for each group, and every entry of a group with a new one. */
enum { GROUP_ENTRIES = 128 };

static size_t group_count(const struct pool *pool) {
    return pool->last ? pool->last / GROUP_ENTRIES + 1 : 0;
}

/* Maps room for the group that holds this number. */
static bool grow(struct pool *pool, size_t number) {
    size_t groups = number / GROUP_ENTRIES + 1;
    if (number >> ANNOTATION_NUMBER_BITS || !os_area_grow(pool->age_area, groups) ||
        !os_area_grow(pool->area, groups * GROUP_ENTRIES * pool->entry_bytes))
        return false;
    if (pool->entries) return true;
    pool->ages = os_area_start(pool->age_area);
    STORE(pool->entries, os_area_start(pool->area));
    return true;
}

uint32_t pool_add(struct pool *pool, uintptr_t target) {
    ASSERT_LOCKED(&objects_lock);
    uint32_t number = pool->first_unused;
    if (number) {
        pool->first_unused = ((struct entry_head *)pool_entry(pool, number))->next;
    } else {
        number = pool->last + 1;
        if ((!pool->last || number % GROUP_ENTRIES == 0) && !grow(pool, number)) return 0;
        pool->last = number;
    }
    *(struct entry_head *)pool_entry(pool, number) = (struct entry_head){target, 0};
    pool->ages[number / GROUP_ENTRIES] = 0;
    return number;
}

void pool_remove(struct pool *pool, uint32_t number) {
    ASSERT_LOCKED(&objects_lock);
    struct entry_head *head = memset(pool_entry(pool, number), 0, pool->entry_bytes);
    head->next = pool->first_unused;
    pool->first_unused = number;
}

void pool_visit(struct pool *pool, unsigned generation,
                void (*visit)(uint32_t number, void *argument), void *argument) {
    ASSERT_LOCKED(&objects_lock);
    for (uint32_t group = 0, count = group_count(pool); group < count; group++) {
        if (pool->ages[group] > generation) continue;
        for (uint32_t number = group * GROUP_ENTRIES; number < (group + 1) * GROUP_ENTRIES;
             number++)
            if (((const struct entry_head *)pool_entry(pool, number))->target)
                visit(number, argument);
    }
}

/* Every condemned target is promoted or dies, so none needs looking at. */
void pool_age(struct pool *pool) {
    if (!pool->ages) return;
    size_t oldest_promoted = min_size(generations.collected, OLDEST - 1);
    for (uint8_t *age = pool->ages, *end = age + group_count(pool); age != end; age++)
        *age += *age <= oldest_promoted;
}

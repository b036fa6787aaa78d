/* Finds which of many address ranges holds an address. */
#ifndef TENURE_CLI_SYMBOLS_RANGES_H
#define TENURE_CLI_SYMBOLS_RANGES_H

#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    void *item;
};

struct ranges {
    struct range *entries;
    size_t count;
};

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, void *item);
void ranges_sort(struct ranges *ranges);

/* After ranges_sort: of the ranges that start nearest below the address, the last one if it holds
 * the address, and otherwise NULL. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);

#endif

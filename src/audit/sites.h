/* Adds up the blocks of a census by site. */
#pragma once

#include "audit/census.h"

struct site {
    struct snapshot_site figures; /* in units of 1 / WEIGHT_ONE until sites_write */
    uint32_t example;             /* the number of a typical reachable block */
    uint32_t reachable_seen;
};

struct sites {
    struct site *list;
    size_t count;
};

/* A block's part in the ledger. */
struct block_share {
    unsigned generation;
    size_t rounding_bytes, stranded_bytes;
};

bool sites_begin(size_t sample_bytes);

/* Outside audit mode, only a block that has a sample counts. */
void sites_add(const struct census_block *block, const struct block_share *share);

/* Writes the section. Each listed site's index there is its index in the list, and those that
 * have no blocks follow. */
struct sites sites_write(void);

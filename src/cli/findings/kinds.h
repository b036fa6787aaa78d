/* valgrind's leak kinds: their names, and sets and sums of them. */
#ifndef TENURE_CLI_FINDINGS_KINDS_H
#define TENURE_CLI_FINDINGS_KINDS_H

#include <stdbool.h>

#include "audit/snapshot_format.h"

/* A set has the bit 1 << kind for each member. */
enum {
    KINDS_LEAKED = 1 << LEAK_DEFINITE | 1 << LEAK_INDIRECT,
    KINDS_LIVE = 1 << LEAK_POSSIBLE | 1 << LEAK_REACHABLE,
    KINDS_ALL = KINDS_LEAKED | KINDS_LIVE,
};

#define KINDS_EXPECTED "all, none, or some of definite, indirect, possible and reachable"

extern const char *const kind_keys[LEAK_KIND_COUNT];    /* "definite" */
extern const char *const kind_phrases[LEAK_KIND_COUNT]; /* "definitely lost" */

/* Reads keys split by commas. */
bool kinds_parse(const char *text, unsigned *set);

struct snapshot_amount amounts_sum(const struct snapshot_amount amounts[], unsigned set);

static inline bool amount_has_grown(struct snapshot_amount old, struct snapshot_amount new) {
    return new.bytes > old.bytes || new.blocks > old.blocks;
}

static inline struct snapshot_amount generations_sum(const struct snapshot_amount amounts[]) {
    return amounts_sum(amounts, (1 << SNAPSHOT_GENERATIONS) - 1);
}

#endif

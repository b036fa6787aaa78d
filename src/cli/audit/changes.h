/* The sites of two snapshots, paired up. */
#ifndef TENURE_CLI_AUDIT_CHANGES_H
#define TENURE_CLI_AUDIT_CHANGES_H

#include "cli/findings/findings.h"

enum { OLD, NEW, SIDES };

struct change {
    const struct findings *owner; /* the newer snapshot that has the site */
    const struct site *site;
    struct snapshot_site sums[SIDES];
};

struct diff {
    struct findings *sides[SIDES];
    struct site *sites[SIDES]; /* by ID, or by key if there has been a rebuild */
    size_t site_counts[SIDES];
    struct change *changes; /* most growth first */
    size_t count;
    struct change *steady; /* the other sites, which may still differ in their past */
    size_t steady_count;
};

/* Growth is a difference that has wrapped round if it is negative. */
static inline struct snapshot_amount growth(const struct snapshot_amount old[],
                                            const struct snapshot_amount new[], unsigned kinds) {
    struct snapshot_amount before = amounts_sum(old, kinds), after = amounts_sum(new, kinds);
    return (struct snapshot_amount){after.bytes - before.bytes, after.blocks - before.blocks};
}

static inline struct snapshot_amount growth_of(const struct change *change, unsigned kinds) {
    return growth(change->sums[OLD].kinds, change->sums[NEW].kinds, kinds);
}

/* Fills in the rest from the two sides. */
void diff_find_changes(struct diff *diff);

/* Returns the name of a module that the snapshots have from two builds, or NULL. */
const char *diff_find_rebuilt(const struct diff *diff);

/* Whether any site, or the whole, has more of these kinds. */
bool diff_has_grown(const struct diff *diff, unsigned kinds);

#endif

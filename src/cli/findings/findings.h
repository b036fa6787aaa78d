/* A snapshot as every report sees it: suppressions applied, and sites grouped by stack. */
#ifndef TENURE_CLI_FINDINGS_FINDINGS_H
#define TENURE_CLI_FINDINGS_FINDINGS_H

#include "cli/bytes.h"
#include "cli/findings/kinds.h"
#include "cli/findings/stacks.h"
#include "cli/findings/suppressions.h"

/* What the user chose. */
struct criteria {
    size_t depth; /* stacks that agree in this many frames are one site */
    struct suppressions suppressions;
    bool is_verbose; /* the text leaves nothing out to be brief */
};

struct site {
    uint64_t id;
    struct snapshot_site sum;         /* its frame is that of one of the stacks */
    const struct snapshot_path *path; /* or NULL */
};

struct suppression_use {
    size_t matches; /* one for each stack and leak kind */
    struct snapshot_amount amount;
};

struct findings {
    const struct criteria *criteria;
    struct criteria own_criteria; /* the user's, with the suppressions that the program has too */
    struct suppressions programs;
    struct snapshot snapshot; /* its sites and totals are less what was suppressed */
    struct stacks stacks;
    struct site *sites; /* by ID */
    size_t site_count;
    struct suppression_use *uses; /* for each suppression */
    struct snapshot_amount suppressed;
    struct snapshot_amount suppressed_indirectly; /* the part lost only through suppressed blocks */
};

/* Returns NULL after a warning about `name`, if the bytes are not a sound snapshot. */
struct findings *findings_from(struct bytes bytes, const char *name,
                               const struct criteria *criteria);
void findings_free(struct findings *findings);

/* These end the program on failure. Neither reads past a header that is wrong. */
struct bytes findings_read_bytes(const char *path);
struct findings *findings_read(const char *path, const struct criteria *criteria);

static inline struct snapshot_amount findings_total(const struct findings *findings,
                                                    unsigned kinds) {
    return amounts_sum(findings->snapshot.totals->kinds, kinds);
}

/* Returns a new list of the sites that have blocks of some kinds, merged by key and in its order.
 * The key stands in for the ID. KINDS_ALL also takes the sites with nothing left. */
struct site *findings_by_key(const struct findings *findings, unsigned kinds, size_t *count);

/* A measure of a site: the bytes of a set of leak kinds, or one of these. The last is followed by
 * one for each further enum usage. */
enum { MEASURE_PINNED = KINDS_ALL + 1, MEASURE_HIDDEN, MEASURE_USAGE };

uint64_t site_measure(const struct snapshot_site *site, unsigned measure);

/* What sites are ranked by. As in valgrind, a definite leak is as large as all that is lost through
 * it. */
uint64_t site_weight(const struct snapshot_site *site, unsigned measure);

struct ranking {
    const struct site **sites;
    size_t count;
};

/* Returns a new list of the sites that have any of the measure, largest first. */
struct ranking findings_rank(const struct findings *findings, unsigned measure);

#endif

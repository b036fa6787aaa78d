#include "cli/audit/changes.h"

#include <stdlib.h>

#include "cli/support.h"

static int by_growth(const void *first, const void *second) {
    const struct change *a = first, *b = second;
    int order =
        ORDER((int64_t)growth_of(b, KINDS_ALL).bytes, (int64_t)growth_of(a, KINDS_ALL).bytes);
    return order ? order : ORDER(a->site->id, b->site->id);
}

const char *diff_find_rebuilt(const struct diff *diff) {
    const struct snapshot *old = &diff->sides[OLD]->snapshot, *new = &diff->sides[NEW]->snapshot;
    for (size_t i = 1; i < old->module_count; i++) {
        for (size_t j = 1; j < new->module_count; j++) {
            const struct snapshot_module *before = &old->modules[i], *after = &new->modules[j];
            const char *name = basename(old->strings + before->path);
            bool correspond = before->flags & after->flags & MODULE_IS_PROGRAM ||
                              strcmp(name, basename(new->strings + after->path)) == 0;
            if (correspond &&
                strcmp(old->strings + before->build_id, new->strings + after->build_id) != 0)
                return name;
        }
    }
    return NULL;
}

void diff_find_changes(struct diff *diff) {
    for (int side = OLD; side < SIDES; side++) {
        const struct findings *findings = diff->sides[side];
        if (!snapshot_has_sites(&findings->snapshot)) return;
        diff->site_counts[side] = findings->site_count;
        diff->sites[side] = diff_find_rebuilt(diff)
                                ? findings_by_key(findings, KINDS_ALL, &diff->site_counts[side])
                                : findings->sites;
    }
    const struct site *old = diff->sites[OLD], *new = diff->sites[NEW];
    for (size_t i = 0, j = 0; i < diff->site_counts[OLD] || j < diff->site_counts[NEW];) {
        int order = i == diff->site_counts[OLD]   ? 1
                    : j == diff->site_counts[NEW] ? -1
                                                  : ORDER(old[i].id, new[j].id);
        struct change change = {diff->sides[order < 0 ? OLD : NEW],
                                .site = order < 0 ? &old[i] : &new[j]};
        if (order <= 0) change.sums[OLD] = old[i++].sum;
        if (order >= 0) change.sums[NEW] = new[j++].sum;
        if (memcmp(change.sums[OLD].kinds, change.sums[NEW].kinds, sizeof change.sums->kinds) != 0)
            APPEND(diff->changes, diff->count, change);
        else
            APPEND(diff->steady, diff->steady_count, change);
    }
    if (diff->count) qsort(diff->changes, diff->count, sizeof *diff->changes, by_growth);
}

bool diff_has_grown(const struct diff *diff, unsigned kinds) {
    const struct snapshot *old = &diff->sides[OLD]->snapshot, *new = &diff->sides[NEW]->snapshot;
    bool are_exact = !old->process->sample_bytes && !new->process->sample_bytes;
    for (size_t i = 0; are_exact && i < diff->count; i++)
        if (amount_has_grown(amounts_sum(diff->changes[i].sums[OLD].kinds, kinds),
                             amounts_sum(diff->changes[i].sums[NEW].kinds, kinds)))
            return true;
    return amount_has_grown(amounts_sum(old->totals->kinds, kinds),
                            amounts_sum(new->totals->kinds, kinds));
}

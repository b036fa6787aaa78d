#include "cli/findings/findings.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/findings/keys.h"
#include "cli/findings/matching.h"
#include "cli/findings/tally.h"
#include "cli/progress.h"
#include "cli/support.h"

/* An estimate from sampling can exceed the exact total. */
static uint64_t take_up_to(uint64_t *total, uint64_t wanted) {
    uint64_t taken = wanted < *total ? wanted : *total;
    *total -= taken;
    return taken;
}

static void suppress(struct findings *findings, struct snapshot_site *site, enum leak_kind kind,
                     struct snapshot_amount *account) {
    struct snapshot_amount *total = &findings->snapshot.totals->kinds[kind];
    struct snapshot_amount taken = {take_up_to(&total->bytes, site->kinds[kind].bytes),
                                    take_up_to(&total->blocks, site->kinds[kind].blocks)};
    amount_add(account, taken);
    amount_add(&findings->suppressed, taken);
    site->kinds[kind] = (struct snapshot_amount){0};
    if (kind == LEAK_DEFINITE) site->held_indirect_bytes = 0;
    if (kind == LEAK_REACHABLE) memset(site->generation_bytes, 0, sizeof site->generation_bytes);
}

static void suppress_matches(struct findings *findings, struct snapshot_site *site) {
    const struct suppressions *suppressions = &findings->criteria->suppressions;
    struct frames stack = {0};
    for (size_t i = 0; i < suppressions->count; i++) {
        const struct suppression *suppression = &suppressions->entries[i];
        if (!amounts_sum(site->kinds, suppression->kinds).blocks) continue;
        if (!stack.entries) stack = stacks_whole(&findings->stacks, site->frame);
        if (!suppression_matches(suppression, site->allocator, stack)) continue;
        for (int kind = 0; kind < LEAK_KIND_COUNT; kind++) {
            if (!(suppression->kinds >> kind & 1) || !site->kinds[kind].blocks) continue;
            findings->uses[i].matches++;
            suppress(findings, site, kind, &findings->uses[i].amount);
        }
    }
    free(stack.entries);
}

static void apply_suppressions(struct findings *findings) {
    struct snapshot *snapshot = &findings->snapshot;
    const struct snapshot_amount *definite = &snapshot->totals->kinds[LEAK_DEFINITE];
    findings->uses = zeroed(findings->criteria->suppressions.count, sizeof *findings->uses);
    if (!findings->criteria->suppressions.count) return;
    bool had_definite = definite->blocks > 0;
    for (size_t i = 0; i < snapshot->site_count; i++) {
        progress_count("matching suppressions", i, snapshot->site_count);
        suppress_matches(findings, &snapshot->sites[i]);
    }
    /* Otherwise the children of a known leak would fail a run that valgrind and LeakSanitizer pass
     * with the same file. */
    for (size_t i = 0; had_definite && !definite->blocks && i < snapshot->site_count; i++)
        suppress(findings, &snapshot->sites[i], LEAK_INDIRECT, &findings->suppressed_indirectly);
    progress_clear();
}

static void merge(struct site *into, const struct site *from) {
    struct snapshot_site *sum = &into->sum;
    for (int kind = 0; kind < LEAK_KIND_COUNT; kind++)
        amount_add(&sum->kinds[kind], from->sum.kinds[kind]);
    for (int age = 0; age < SNAPSHOT_GENERATIONS; age++)
        sum->generation_bytes[age] += from->sum.generation_bytes[age];
    sum->held_indirect_bytes += from->sum.held_indirect_bytes;
    sum->rounding_bytes += from->sum.rounding_bytes;
    sum->pinned_bytes += from->sum.pinned_bytes;
    amount_add(&sum->hidden, from->sum.hidden);
    for (int each = 0; each < USAGE_COUNT; each++)
        amount_add(&sum->usage[each], from->sum.usage[each]);
    if (!into->path) into->path = from->path;
}

/* Within a group the most reachable bytes come first, so that theirs is the path that is kept. */
static int by_id(const void *first, const void *second) {
    const struct site *a = first, *b = second;
    if (a->id != b->id) return ORDER(a->id, b->id);
    return ORDER(b->sum.kinds[LEAK_REACHABLE].bytes, a->sum.kinds[LEAK_REACHABLE].bytes);
}

/* Returns how many are left. */
static size_t merge_equal_ids(struct site *sites, size_t all) {
    qsort(sites, all, sizeof *sites, by_id);
    size_t count = 0;
    for (size_t i = 0; i < all; i++) {
        if (count && sites[count - 1].id == sites[i].id)
            merge(&sites[count - 1], &sites[i]);
        else
            sites[count++] = sites[i];
    }
    return count;
}

static struct site *ungrouped_sites(const struct snapshot *snapshot) {
    struct site *sites = zeroed(snapshot->site_count, sizeof *sites);
    for (size_t i = 0; i < snapshot->site_count; i++) sites[i].sum = snapshot->sites[i];
    for (size_t i = 0; i < snapshot->path_count; i++)
        sites[snapshot->paths[i].site].path = &snapshot->paths[i];
    return sites;
}

static void group_sites(struct findings *findings) {
    const struct snapshot *snapshot = &findings->snapshot;
    struct site *sites = findings->sites = ungrouped_sites(snapshot);
    for (size_t i = 0; i < snapshot->site_count; i++)
        sites[i].id = stacks_hash(&findings->stacks, sites[i].sum.frame, findings->criteria->depth);
    findings->site_count = merge_equal_ids(sites, snapshot->site_count);
}

struct site *findings_by_key(const struct findings *findings, unsigned kinds, size_t *count) {
    const struct snapshot *snapshot = &findings->snapshot;
    struct site *sites = ungrouped_sites(snapshot);
    size_t all = 0;
    for (size_t i = 0; i < snapshot->site_count; i++) {
        if (kinds != KINDS_ALL && !amounts_sum(sites[i].sum.kinds, kinds).blocks) continue;
        sites[all] = sites[i];
        sites[all++].id = key_of_site(&findings->stacks, i, findings->criteria->depth);
    }
    *count = merge_equal_ids(sites, all);
    return sites;
}

/* The user's come first. A program's mistake must not cost it the report. */
static void add_programs_suppressions(struct findings *findings) {
    const char *text = findings->snapshot.strings + findings->snapshot.wishes->suppressions;
    const struct suppressions *users = &findings->criteria->suppressions;
    char *problem =
        suppressions_parse(&findings->programs, "__lsan_default_suppressions", text, strlen(text));
    for (char *letter = problem; letter && *letter; letter++)
        if (*letter < ' ' || *letter > '~') *letter = '?';
    if (problem) warnx("%s", problem);
    free(problem);
    findings->own_criteria = *findings->criteria;
    struct suppressions *all = &findings->own_criteria.suppressions;
    *all = (struct suppressions){0};
    for (size_t i = 0; i < users->count; i++) APPEND(all->entries, all->count, users->entries[i]);
    for (size_t i = 0; i < findings->programs.count; i++)
        if (findings->programs.entries[i].rule_count)
            APPEND(all->entries, all->count, findings->programs.entries[i]);
    findings->criteria = &findings->own_criteria;
}

struct findings *findings_from(struct bytes bytes, const char *name,
                               const struct criteria *criteria) {
    struct snapshot snapshot;
    char *problem = tally_is(bytes) ? tally_parse(&snapshot, bytes)
                                    : snapshot_parse(&snapshot, bytes.data, bytes.size);
    if (problem) {
        progress_clear();
        warnx("%s %s", name, problem);
        free(problem);
        snapshot_free(&snapshot);
        return NULL;
    }
    struct findings *findings = zeroed(1, sizeof *findings);
    findings->criteria = criteria;
    findings->snapshot = snapshot;
    findings->stacks = stacks_open(&findings->snapshot);
    for (size_t i = 0; !snapshot.history_count && i < snapshot.site_count; i++)
        snapshot.sites[i].usage[USAGE_IN_USE] = amounts_sum(snapshot.sites[i].kinds, KINDS_ALL);
    add_programs_suppressions(findings);
    apply_suppressions(findings);
    group_sites(findings);
    return findings;
}

struct bytes findings_read_bytes(const char *path) {
    struct bytes bytes = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = file >= 0 && bytes_read_more(&bytes, file, sizeof(struct snapshot_header));
    size_t size = tally_is(bytes) ? SIZE_MAX : snapshot_stated_size(bytes.data, bytes.size);
    /* One byte more shows a file that is too long. */
    if (!is_read ||
        (size >= bytes.size && !bytes_read_more(&bytes, file, size + (size < SIZE_MAX))))
        err(EXIT_TROUBLE, "cannot read %s", path);
    close(file);
    return bytes;
}

struct findings *findings_read(const char *path, const struct criteria *criteria) {
    struct bytes bytes = findings_read_bytes(path);
    struct findings *findings = findings_from(bytes, path, criteria);
    if (!findings) exit(EXIT_TROUBLE);
    free(bytes.data);
    return findings;
}

void findings_free(struct findings *findings) {
    stacks_close(&findings->stacks);
    snapshot_free(&findings->snapshot);
    free(findings->sites);
    free(findings->uses);
    free(findings->own_criteria.suppressions.entries);
    suppressions_free(&findings->programs);
    free(findings);
}

uint64_t site_measure(const struct snapshot_site *site, unsigned measure) {
    if (measure == MEASURE_PINNED) return site->pinned_bytes;
    if (measure == MEASURE_HIDDEN) return site->hidden.bytes;
    if (measure >= MEASURE_USAGE) return site->usage[measure - MEASURE_USAGE].bytes;
    return amounts_sum(site->kinds, measure).bytes;
}

uint64_t site_weight(const struct snapshot_site *site, unsigned measure) {
    return site_measure(site, measure) +
           (measure == 1 << LEAK_DEFINITE ? site->held_indirect_bytes : 0);
}

/* A block of no bytes can still be lost. */
static bool has_any(const struct snapshot_site *site, unsigned measure) {
    if (measure == MEASURE_PINNED) return site->pinned_bytes;
    if (measure >= MEASURE_USAGE) return site->usage[measure - MEASURE_USAGE].blocks;
    return measure == MEASURE_HIDDEN ? site->hidden.blocks
                                     : amounts_sum(site->kinds, measure).blocks;
}

static int by_measure(const void *first, const void *second, void *chosen) {
    const struct site *a = *(const struct site *const *)first;
    const struct site *b = *(const struct site *const *)second;
    unsigned measure = *(unsigned *)chosen;
    uint64_t a_bytes = site_weight(&a->sum, measure), b_bytes = site_weight(&b->sum, measure);
    return a_bytes != b_bytes ? ORDER(b_bytes, a_bytes) : ORDER(a->id, b->id);
}

struct ranking findings_rank(const struct findings *findings, unsigned measure) {
    struct ranking ranking = {zeroed(findings->site_count, sizeof(struct site *)), 0};
    for (size_t i = 0; i < findings->site_count; i++)
        if (has_any(&findings->sites[i].sum, measure))
            ranking.sites[ranking.count++] = &findings->sites[i];
    qsort_r(ranking.sites, ranking.count, sizeof(struct site *), by_measure, &measure);
    return ranking;
}

#include "base/tally.h"

#include <string.h>

enum { FIRST_POINT_NANOSECONDS = 1000 * 1000, ENTRIES_SEARCHED_AT_ONCE = 1024 };

void *tally_next(const struct tally *tally, const void *previous, enum tally_entry_type type) {
    const char *at = previous ? (const char *)previous + ((struct tally_entry *)previous)->bytes
                              : (const char *)(tally + 1);
    for (const struct tally_entry *entry; at < (const char *)tally + tally->bytes;
         at += entry->bytes)
        if ((entry = (const void *)at)->type == type) return (void *)entry;
    return NULL;
}

/* One thread's frees may be settled before another's allocations, so this can be negative. */
static int64_t held(const struct snapshot_amount usage[]) {
    return (int64_t)usage[USAGE_IN_USE].bytes;
}

static int64_t held_by_leader(const struct tally *tally, size_t index) {
    const struct tally_site *site = tally_at(tally, tally->leaders[index]);
    return tally->leaders[index] ? held(site->usage) : 0;
}

static size_t least_leader(const struct tally *tally) {
    size_t least = 0;
    for (size_t index = 1; index < POINT_SITES; index++)
        if (held_by_leader(tally, index) < held_by_leader(tally, least)) least = index;
    return least;
}

NEVER_INLINE static void challenge_leaders(struct tally *tally, struct tally_site *site) {
    size_t least = least_leader(tally);
    if (held(site->usage) > held_by_leader(tally, least)) {
        struct tally_site *loser = tally_at(tally, tally->leaders[least]);
        if (tally->leaders[least]) loser->is_leader = false;
        tally->leaders[least] = tally_place_of(tally, site);
        site->is_leader = true;
        least = least_leader(tally);
    }
    tally->floor = held_by_leader(tally, least);
}

ALWAYS_INLINE void rank(struct tally *tally, struct tally_site *site) {
    int64_t bytes = held(site->usage);
    if (!site->is_leader && UNLIKELY(bytes > tally->floor))
        challenge_leaders(tally, site);
    else if (site->is_leader && bytes < tally->floor)
        tally->floor = bytes;
}

/* A site that never changes becomes a leader when others shrink. */
static void search_for_leaders(struct tally *tally) {
    if (tally->searched >= tally->bytes) tally->searched = sizeof *tally;
    for (size_t left = ENTRIES_SEARCHED_AT_ONCE; left && tally->searched < tally->bytes; left--) {
        struct tally_entry *entry = (void *)((char *)tally + tally->searched);
        if (entry->type == TALLY_SITE) rank(tally, (struct tally_site *)(void *)entry);
        tally->searched += entry->bytes;
    }
}

static void describe_moment(const struct tally *tally, struct snapshot_point *point) {
    int64_t total = held(tally->history.usage);
    point->bytes = total > 0 ? (uint64_t)total : 0;
    for (size_t index = 0; index < POINT_SITES; index++) {
        const struct tally_site *site = tally_at(tally, tally->leaders[index]);
        int64_t bytes = held_by_leader(tally, index);
        point->frames[index] = bytes > 0 ? site->frame : 0;
        point->site_bytes[index] = bytes > 0 ? (uint64_t)bytes : 0;
    }
}

static void begin_point(struct tally *tally, size_t index) {
    describe_moment(tally, &tally->points[index]);
    tally->points[index].mapped_bytes = tally->history.usage[USAGE_MAPPED].bytes;
    tally->latest_point = index;
}

static void halve_points(struct tally *tally) {
    for (size_t index = 0; index < TALLY_POINTS / 2; index++) {
        const struct snapshot_point *pair = &tally->points[2 * index];
        uint64_t mapped_bytes = max_size(pair[0].mapped_bytes, pair[1].mapped_bytes);
        memmove(&tally->points[index], &pair[pair[1].bytes > pair[0].bytes], sizeof *pair);
        tally->points[index].mapped_bytes = mapped_bytes;
    }
    tally->latest_point = TALLY_POINTS / 2 - 1;
    tally->history.point_nanoseconds *= 2;
}

/* The heap has stayed as it is through all the intervals that have gone by. */
static void advance(struct tally *tally, uint64_t now) {
    if (now <= tally->nanoseconds) return;
    tally->nanoseconds = now;
    if (now / tally->history.point_nanoseconds <= tally->latest_point) return;
    search_for_leaders(tally);
    do {
        if (tally->latest_point == TALLY_POINTS - 1) halve_points(tally);
        begin_point(tally, tally->latest_point + 1);
    } while (now / tally->history.point_nanoseconds > tally->latest_point);
}

static bool is_new_high(const struct tally *tally, int64_t change) {
    return (int64_t)(tally->history.usage[USAGE_IN_USE].bytes + (uint64_t)change) >
           (int64_t)tally->points[tally->latest_point].bytes;
}

static void note_high(struct tally *tally) {
    struct snapshot_amount *usage = tally->history.usage;
    describe_moment(tally, &tally->points[tally->latest_point]);
    if (held(usage) <= (int64_t)usage[USAGE_PEAK].bytes) return;
    usage[USAGE_PEAK] = usage[USAGE_IN_USE];
    tally->history.peak_nanoseconds = tally->nanoseconds;
}

ALWAYS_INLINE void change_use(struct tally *tally, struct tally_site *site,
                              struct snapshot_amount change) {
    if (!(change.bytes | change.blocks)) return;
    if (site->seen_peak != tally->history.usage[USAGE_PEAK].bytes) {
        site->seen_peak = tally->history.usage[USAGE_PEAK].bytes;
        site->usage[USAGE_PEAK] = site->usage[USAGE_IN_USE];
    }
    amount_add(&site->usage[USAGE_IN_USE], change);
    amount_add(&tally->history.usage[USAGE_IN_USE], change);
    rank(tally, site);
}

static void settle_up_to_high(struct tally *tally, struct tally_draft *draft) {
    for (struct tally_line *line = draft->lines; line < draft->lines + draft->count; line++) {
        struct snapshot_amount part = line->seen_high == draft->high ? line->at_high : line->in_use;
        if (line->site) change_use(tally, tally_at(tally, line->site), part);
        amount_add(&line->in_use, amount_negated(part));
    }
    note_high(tally);
}

/* A high that has passed lay within a step of the latest settling, and takes its time. */
void tally_settle(struct tally *tally, struct tally_draft *draft, uint64_t now) {
    if (draft->net == draft->high) advance(tally, now);
    if (is_new_high(tally, draft->high)) settle_up_to_high(tally, draft);
    advance(tally, now);
    struct snapshot_amount allocated = {0}, temporary = {0};
    for (struct tally_line *line = draft->lines; line < draft->lines + draft->count; line++) {
        if (UNLIKELY(!line->site)) continue;
        struct tally_site *site = tally_at(tally, line->site);
        change_use(tally, site, line->in_use);
        amount_add(&site->usage[USAGE_ALLOCATED], line->allocated);
        amount_add(&site->usage[USAGE_TEMPORARY], line->temporary);
        amount_add(&allocated, line->allocated);
        amount_add(&temporary, line->temporary);
        line->site = 0; /* The process may be killed, and the rest settled by its reader. */
    }
    amount_add(&tally->history.usage[USAGE_ALLOCATED], allocated);
    amount_add(&tally->history.usage[USAGE_TEMPORARY], temporary);
    memset(draft->lines, 0, draft->count * sizeof *draft->lines);
    draft->count = 0;
    draft->net = draft->high = 0;
    if (is_new_high(tally, 0)) note_high(tally);
}

/* What is left on the drafts is small, and is taken to follow the latest settling at once. */
void tally_settle_all(struct tally *tally, uint64_t now) {
    for (struct tally_draft *draft = NULL; (draft = tally_next(tally, draft, TALLY_DRAFT));)
        tally_settle(tally, draft, tally->nanoseconds);
    advance(tally, now);
}

void tally_add(struct tally *tally, struct tally_site *site, enum usage usage,
               struct snapshot_amount amount, uint64_t now) {
    advance(tally, now);
    amount_add(&site->usage[usage], amount);
    amount_add(&tally->history.usage[usage], amount);
    struct snapshot_point *point = &tally->points[tally->latest_point];
    point->mapped_bytes = max_size(point->mapped_bytes, tally->history.usage[USAGE_MAPPED].bytes);
}

static void restart_usage(struct snapshot_amount usage[]) {
    usage[USAGE_PEAK] = usage[USAGE_ALLOCATED] = usage[USAGE_IN_USE];
    usage[USAGE_TEMPORARY] = usage[USAGE_RECLAIMED] = (struct snapshot_amount){0};
}

void tally_restart(struct tally *tally) {
    restart_usage(tally->history.usage);
    for (struct tally_site *site = NULL; (site = tally_next(tally, site, TALLY_SITE));)
        restart_usage(site->usage);
    tally->nanoseconds = tally->history.peak_nanoseconds = 0;
    tally->history.point_nanoseconds = FIRST_POINT_NANOSECONDS;
    tally->searched = sizeof *tally;
    begin_point(tally, 0);
}

static void drop_negatives(struct snapshot_amount usage[]) {
    for (size_t each = 0; each < USAGE_COUNT; each++)
        if ((int64_t)(usage[each].bytes | usage[each].blocks) < 0)
            usage[each] = (struct snapshot_amount){0};
}

void tally_read_site(const struct tally *tally, const struct tally_site *site,
                     struct snapshot_amount usage[USAGE_COUNT]) {
    memcpy(usage, site->usage, sizeof site->usage);
    if (site->seen_peak != tally->history.usage[USAGE_PEAK].bytes)
        usage[USAGE_PEAK] = usage[USAGE_IN_USE];
    drop_negatives(usage);
}

struct snapshot_history tally_read_history(const struct tally *tally) {
    struct snapshot_history history = tally->history;
    drop_negatives(history.usage);
    return history;
}

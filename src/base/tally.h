/* The tally is a process's running account of its heap, by site and over time. It is a header and
 * then entries, and holds no pointer, so that the tenure program can read a copy.
 *
 * A thread counts on a draft of its own, which is settled into the sites' entries when it has moved
 * by a step or is full. The draft remembers its highest moment, so on one thread the peak is exact.
 *
 * Nothing is copied when a peak is reached. Whatever next changes a figure sees that the peak has
 * risen since it last looked, and saves the old value first. */
#pragma once

#include "base/bits.h"
#include "base/history.h"

#define TALLY_MAGIC "\x89TALLY\r\n"
#define TALLY_SUFFIX ".tally"

/* It rises at any change to these structures. */
enum { TALLY_VERSION = 2 };

enum { TALLY_POINTS = 128, TALLY_ALIGNMENT = 8, DRAFT_LINES = 64, DRAFT_HINT_BITS = 9 };

/* An entry's offset from the header, in units of TALLY_ALIGNMENT. 0 is none. */
typedef uint32_t tally_place;

enum tally_entry_type { TALLY_SITE = 1, TALLY_DRAFT, TALLY_FRAMES, TALLY_MODULE, TALLY_COMMAND };

struct tally_entry {
    uint32_t type, bytes;
};

/* Frames are numbered from 0 through all such entries. */
struct tally_frames {
    struct tally_entry entry;
    struct snapshot_frame frames[];
};

/* A module, numbered from 1, has its path and build ID, and `value` says whether it is the program.
 * The command has its arguments, and `value` is their bytes. */
struct tally_strings {
    struct tally_entry entry;
    uint64_t value;
    char text[];
};

struct tally_site {
    struct tally_entry entry;
    uint32_t frame;
    uint16_t allocator, is_leader;
    uint64_t seen_peak; /* usage[USAGE_PEAK] is stale unless this is the heap's */
    struct snapshot_amount usage[USAGE_COUNT];
};

/* Changes to one site. A site may have several lines. */
struct tally_line {
    uint32_t key; /* 1 + the site's frame, or 0 in an unused line */
    tally_place site;
    int64_t seen_high; /* at_high is stale unless this is the draft's */
    struct snapshot_amount in_use, at_high, allocated, temporary;
};

struct tally_draft {
    struct tally_entry entry;
    uint32_t count;
    tally_place next_spare;
    int64_t net, high, step; /* bytes: the change so far, the most that it was, and its limit */
    uint8_t hints[1 << DRAFT_HINT_BITS]; /* by a hash of the key: the line that last had it */
    struct tally_line lines[DRAFT_LINES];
    char gap[64]; /* keeps other threads off the last cache line */
};

struct tally {
    char magic[8];
    uint32_t version, pid, parent_pid;
    uint16_t mode;
    uint8_t is_forked, has_executed; /* the second, in a file that could not be removed */
    uint64_t sample_bytes;
    uint64_t start_time, start_uptime; /* on the real-time and the monotonic clock */
    uint64_t file_bytes;               /* as much of it as is in its file */
    uint64_t snapshot_bytes;           /* of one that follows that, and supersedes it */
    uint64_t bytes;                    /* of the header and all whole entries */
    uint64_t nanoseconds;              /* from the start to the latest settling */
    struct snapshot_history history;
    /* Large sites, for the timeline. No leader has fewer bytes than the floor. */
    tally_place leaders[POINT_SITES];
    int64_t floor;
    uint64_t searched; /* how far the search for leaders has got through the entries */
    uint64_t latest_point;
    struct snapshot_point points[TALLY_POINTS];
};

static inline void *tally_at(const struct tally *tally, tally_place place) {
    return (char *)tally + (size_t)place * TALLY_ALIGNMENT;
}

static inline tally_place tally_place_of(const struct tally *tally, const void *entry) {
    return (tally_place)(((uintptr_t)entry - (uintptr_t)tally) / TALLY_ALIGNMENT);
}

/* The first entry of this type after `previous`, which is NULL at first. */
void *tally_next(const struct tally *tally, const void *previous, enum tally_entry_type type);

/* Starts history afresh, from what is in use and mapped. No draft may have lines. */
void tally_restart(struct tally *tally);

/* `now` counts from the start. */
void tally_settle(struct tally *tally, struct tally_draft *draft, uint64_t now);
void tally_settle_all(struct tally *tally, uint64_t now);

/* For the uses that drafts do not count. */
void tally_add(struct tally *tally, struct tally_site *site, enum usage usage,
               struct snapshot_amount amount, uint64_t now);

/* With sampling, the site of unknown stacks only makes the estimates add up to the totals. */
static inline bool tally_shows_site(const struct tally_site *site, size_t sample_bytes) {
    return (site->frame || !sample_bytes) &&
           (site->usage[USAGE_ALLOCATED].blocks || site->usage[USAGE_MAPPED].blocks);
}

/* A site's figures as they are to be shown. */
void tally_read_site(const struct tally *tally, const struct tally_site *site,
                     struct snapshot_amount usage[USAGE_COUNT]);
struct snapshot_history tally_read_history(const struct tally *tally);

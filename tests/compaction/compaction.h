/* Shared by the tests of compact=1. They ask the kernel what is merged, as well as the library. */
#ifndef TESTS_COMPACTION_COMPACTION_H
#define TESTS_COMPACTION_COMPACTION_H

#include <limits.h>

#include "../support/scenario.h"
#include "../support/sparse.h"

#define COMPACT "compact=1"
#define COMPACT_COLLECT "compact=1:mode=collect:verify=1"
#define COMPACT_AUDIT "compact=1:mode=audit:summary=0:snapshot=/dev/null"

#define IN_THREE_MODES(function)                                      \
    SCENARIO(function, COMPACT), SCENARIO(function, COMPACT_COLLECT), \
        SCENARIO(function, COMPACT_AUDIT)

/* A heap that is not small is merged in runs of pages, however little of it is sparse. */
#define IN_RUNS(function, options) \
    { #function "_in_runs", function, options, .launcher = "env TEST_BALLAST=1" }
#define IN_THREE_MODES_AND_RUNS(function) IN_THREE_MODES(function), IN_RUNS(function, COMPACT)

static inline void add_ballast(void) {
    enum { PIECE = 64 * KB };
    static void *volatile pieces[200 * MB / PIECE];
    for (int i = 0; i < COUNT(pieces); i++) MUST((pieces[i] = malloc(PIECE)));
}

__attribute__((constructor)) static void add_ballast_if_asked(void) {
    if (getenv("TEST_BALLAST")) add_ballast();
}

struct mappings {
    long count, merged_bytes;
};

/* Those that overlap a range. Allocates nothing, so as to leave merged pages unwritten. */
static inline struct mappings mappings_in(uintptr_t low, uintptr_t high) {
    static char line[512], text[16 * KB];
    struct mappings found = {0};
    int fd = open("/proc/self/maps", O_RDONLY);
    size_t used = 0;
    for (ssize_t length; (length = read(fd, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + length; at++) {
            if (used < sizeof line - 1) line[used++] = *at;
            if (*at != '\n') continue;
            line[used] = '\0';
            used = 0;
            char *rest;
            uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);
            if (end <= low || start >= high) continue;
            found.count++;
            if (strstr(line, " rw-p ") && strstr(line, "memfd:tenure-merged"))
                found.merged_bytes += (long)(end - start);
        }
    }
    MUST(close(fd) == 0);
    return found;
}

static inline struct mappings all_mappings(void) { return mappings_in(0, UINTPTR_MAX); }

static inline bool is_merged(const void *start, size_t size) {
    return mappings_in((uintptr_t)start, (uintptr_t)start + size).merged_bytes != 0;
}

/* Of FEW_ENTRIES, thinned, nearly all pages find a partner. */
enum { FEW_MERGED_BYTES = MB };

static inline void compact_and_expect_merges(void) {
    assert_int_equal(tenure_compact(), 0);
    struct tenure_statistics now = statistics();
    assert_in_range(now.merged_bytes, FEW_MERGED_BYTES, all_mappings().merged_bytes);
    assert_in_range(now.merged_into_bytes, PAGE, now.merged_bytes / 2);
}

static inline struct cache merged_cache(void) {
    struct cache cache = cache_thin(cache_new(FEW_ENTRIES));
    compact_and_expect_merges();
    cache_check(cache);
    return cache;
}

#endif

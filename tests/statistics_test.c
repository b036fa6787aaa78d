/* Every report of the heap's size follows what the program really holds. */
#include <malloc.h>

#include "support/scenario.h"

/* Rounding up to a size class adds at most a quarter. */
enum { HELD = 32 * MB, MOST_HELD = HELD + HELD / 4, CACHED = 2 * MB };

static void *blocks[HELD / 200 + 1];
static int block_count;

static void hold(size_t size) {
    for (size_t total = 0; total < HELD; total += size) blocks[block_count++] = touched(size);
}

static void *let_go(void *unused) {
    while (block_count > 0) free(blocks[--block_count]);
    return unused;
}

static void assert_follows_the_heap(size_t (*bytes_in_use)(void)) {
    const size_t sizes[] = {200, 20 * KB, 256 * KB, HELD};
    for (int i = 0; i < COUNT(sizes); i++) {
        size_t before = bytes_in_use();
        hold(sizes[i]);
        assert_in_range(bytes_in_use(), before + HELD - 64 * KB, before + MOST_HELD);
        let_go(NULL);
        assert_in_range(bytes_in_use(), 0, before + 64 * KB);
    }
}

static size_t by_tenure_stats(void) {
    struct tenure_statistics now = statistics();
    assert_in_range(now.committed_bytes, now.live_bytes, now.reserved_bytes);
    assert_true(is_all(now.unused, 0, sizeof now.unused));
    return now.live_bytes;
}

static size_t by_mallinfo2(void) {
    struct mallinfo2 info = mallinfo2();
    assert_int_equal(info.arena, info.uordblks + info.fordblks);
    return info.uordblks + info.hblkhd;
}

static size_t by_mallinfo(void) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    struct mallinfo info = mallinfo();
#pragma GCC diagnostic pop
    return (size_t)info.uordblks + info.hblkhd;
}

static void tenure_stats_is_real(void) { assert_follows_the_heap(by_tenure_stats); }
static void mallinfo2_is_real(void) { assert_follows_the_heap(by_mallinfo2); }
static void mallinfo_is_real(void) { assert_follows_the_heap(by_mallinfo); }

static void tenure_stats_refuses_null(void) { assert_fails(tenure_stats(NULL), -1, EINVAL); }

static void frees_by_an_exited_thread_count(void) {
    hold(200);
    join(start_thread(let_go, NULL));
    assert_in_range(statistics().live_bytes, 0, CACHED);
}

/* Whatever the layout of a report, the size of the heap is in it. */
static void assert_mentions_held_bytes(const char *report) {
    for (const char *at = report; *at; at++) {
        long number = strtol(at, NULL, 10);
        if (number >= HELD && number <= MOST_HELD + CACHED) return;
    }
    fail_msg("no figure near %d in: %s", HELD, report);
}

static void malloc_info_writes_xml(void) {
    char *text;
    size_t length;
    hold(200);
    FILE *stream = open_memstream(&text, &length);
    assert_int_equal(malloc_info(0, stream), 0);
    assert_int_not_equal(malloc_info(1, stream), 0);
    assert_int_equal(fclose(stream), 0);
    assert_matches(text, "<malloc version=\"[^\"]+\">(\n *<[^<>]+>)+\n</malloc>\n");
    assert_mentions_held_bytes(text);
}

static void malloc_stats_prints_the_heap(void) {
    hold(200);
    malloc_stats();
}

static void check_malloc_stats(const struct outcome *outcome) {
    assert_success(outcome);
    assert_string_equal(outcome->output, "");
    assert_mentions_held_bytes(outcome->errors);
}

static void malloc_trim_returns_free_pages(void) {
    const size_t sizes[] = {200, 256 * KB};
    for (int i = 0; i < COUNT(sizes); i++) {
        long before = rss_mb();
        hold(sizes[i]);
        void *survivor = new_block();
        let_go(NULL);

        uint64_t committed = statistics().committed_bytes;
        int did_release = malloc_trim(0);
        assert_int_equal(did_release, statistics().committed_bytes < committed);
        assert_in_range(statistics().committed_bytes, 0, HELD / 8);
        assert_in_range(rss_mb(), 0, before + HELD / MB / 4);
        assert_int_equal(malloc_trim(0), 0);
        assert_true(intact(survivor, BLOCK));
    }
}

static const struct scenario scenarios[] = {
    IN_EVERY_MODE(tenure_stats_is_real),
    IN_EVERY_MODE(mallinfo2_is_real),
    IN_EVERY_MODE(mallinfo_is_real),
    IN_EVERY_MODE(tenure_stats_refuses_null),
    IN_EVERY_MODE(frees_by_an_exited_thread_count),
    IN_EVERY_MODE(malloc_info_writes_xml),
    IN_EVERY_MODE(malloc_stats_prints_the_heap, .check = check_malloc_stats),
    IN_EVERY_MODE(malloc_trim_returns_free_pages),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

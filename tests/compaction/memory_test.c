/* When pages are merged, what that saves, and when they come apart. A test that waits for the
 * library to act by itself fails by hanging. */
#include "compaction.h"

enum { POLL_MICROSECONDS = 100000 };

static long pss_kb(void) {
    char text[4096] = "";
    int fd = open("/proc/self/smaps_rollup", O_RDONLY);
    MUST(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0 && strstr(text, "\nPss:"));
    return atol(strstr(text, "\nPss:") + strlen("\nPss:"));
}

static void an_idle_cache_shrinks_to_a_third(void) {
    struct cache cache = cache_new(500000);
    long full = pss_kb();
    cache_thin(cache);
    while (pss_kb() > full / 3) usleep(POLL_MICROSECONDS);
    cache_check(cache);
    assert_in_range(pss_kb(), 0, full / 3);
}

static void starts_by_itself(void) {
    struct cache cache = cache_thin(cache_new(6L * FEW_ENTRIES));
    while (!all_mappings().merged_bytes) usleep(POLL_MICROSECONDS);
    cache_check(cache);
}

static void starts_by_itself_in_a_child(void) {
    pid_t child = fork();
    if (child == 0) {
        starts_by_itself();
        _exit(0);
    }
    assert_int_equal(reap_within(child, 100), 0);
}

static void does_nothing_unless_chosen(void) {
    cache_thin(cache_new(FEW_ENTRIES));
    if (is_collect_mode())
        assert_int_equal(tenure_compact(), 0);
    else
        assert_fails(tenure_compact(), -1, ENOTSUP);
    assert_int_equal(all_mappings().merged_bytes, 0);
    assert_int_equal(statistics().merged_bytes, 0);
}

static void dense_pages_stay_ordinary_memory(void) {
    struct cache dense = cache_new(FEW_ENTRIES);
    assert_int_equal(tenure_compact(), 0);
    /* The last page of an arena may be only partly used. */
    assert_in_range(all_mappings().merged_bytes, 0, FEW_MERGED_BYTES / 8);
    cache_check(dense);
}

static void committed_bytes_count_shared_memory_once(void) {
    cache_thin(cache_new(FEW_ENTRIES));
    uint64_t before = statistics().committed_bytes;
    compact_and_expect_merges();
    struct tenure_statistics now = statistics();
    assert_in_range(now.committed_bytes, now.live_bytes,
                    before - now.merged_bytes + now.merged_into_bytes);
}

static void written_pages_are_merged_again(void) {
    struct cache cache = merged_cache();
    uint64_t first = statistics().merged_into_bytes;
    for (int round = 0; round < 8; round++) {
        long merged = status_number("RssAnon:");
        cache_rewrite(cache);
        long written = status_number("RssAnon:");
        assert_in_range(written - merged, FEW_MERGED_BYTES / KB / 2, LONG_MAX);
        compact_and_expect_merges();
        assert_in_range(written - status_number("RssAnon:"), FEW_MERGED_BYTES / KB / 2, LONG_MAX);
        assert_in_range(statistics().merged_into_bytes, PAGE, 3 * first);
    }
    cache_check(cache);
}

static void *evict_most(void *argument) {
    const struct cache *cache = argument;
    FOR_EACH_ENTRY(entry, *cache) {
        if ((entry - cache->entries) % 8) entry_evict(entry);
    }
    return NULL;
}

static void pages_come_apart_as_blocks_are_freed(void) {
    struct cache cache = merged_cache();
    struct mappings before = all_mappings();
    uint64_t shared = statistics().merged_into_bytes;
    evict_most(&cache);
    assert_int_equal(tenure_compact(), 0);
    assert_in_range(all_mappings().merged_bytes, PAGE, before.merged_bytes / 2);
    assert_in_range(statistics().merged_into_bytes, PAGE, shared / 2);

    FOR_EACH_ENTRY(entry, cache) entry_evict(entry);
    assert_int_equal(tenure_compact(), 0);
    /* The C library has a few blocks of its own. */
    assert_in_range(all_mappings().merged_bytes, 0, before.merged_bytes / 16);
    assert_in_range(all_mappings().count, 0, before.count / 3);
}

static void pages_come_apart_unasked(void) {
    struct cache cache = merged_cache();
    long before = all_mappings().merged_bytes;
    join(start_thread(evict_most, &cache)); /* A live thread's cache would keep the slots. */
    while (all_mappings().merged_bytes > before / 2) usleep(POLL_MICROSECONDS);
    cache_check(cache);
}

static void logs_each_pause(void) { merged_cache(); }

static void check_log(const struct outcome *outcome) {
    assert_silent_success(outcome);
    assert_matches(process_run("cat log")->output,
                   "(compaction=[0-9]+ pause_us=[0-9]+ pages=[0-9]+ time=[0-9.]+\n){2,}");
}

static const struct scenario scenarios[] = {
    SCENARIO(an_idle_cache_shrinks_to_a_third, COMPACT),
    SCENARIO(starts_by_itself, COMPACT_COLLECT),
    SCENARIO(starts_by_itself_in_a_child, COMPACT_AUDIT),
    SCENARIO(does_nothing_unless_chosen, MANUAL),
    SCENARIO(does_nothing_unless_chosen, COLLECT),
    SCENARIO(dense_pages_stay_ordinary_memory, COMPACT),
    SCENARIO(committed_bytes_count_shared_memory_once, COMPACT),
    SCENARIO(written_pages_are_merged_again, COMPACT),
    SCENARIO(pages_come_apart_as_blocks_are_freed, COMPACT),
    SCENARIO(pages_come_apart_as_blocks_are_freed, COMPACT_COLLECT),
    SCENARIO(pages_come_apart_unasked, COMPACT),
    SCENARIO(logs_each_pause, COMPACT ":log=log", .check = check_log),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

/* When pages are merged, what that saves, and when they come apart. A test that waits for the
 * library to act by itself fails by hanging. */
#include <malloc.h>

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

static void runs_come_apart_as_blocks_are_freed(void) {
    struct cache cache = cache_thin(cache_new(10L * FEW_ENTRIES));
    compact_and_expect_merges();
    uint64_t shared = statistics().merged_into_bytes;
    evict_most(&cache);
    assert_int_equal(tenure_compact(), 0);
    assert_in_range(statistics().merged_into_bytes, PAGE, shared / 2);
    FOR_EACH_ENTRY(entry, cache) entry_evict(entry);
    assert_int_equal(tenure_compact(), 0);
    assert_in_range(all_mappings().merged_bytes, 0, FEW_MERGED_BYTES);
    assert_in_range(statistics().merged_into_bytes, 0, shared / 8);
}

static void pages_come_apart_unasked(void) {
    struct cache cache = merged_cache();
    long before = all_mappings().merged_bytes;
    join(start_thread(evict_most, &cache)); /* A live thread's cache would keep the slots. */
    while (all_mappings().merged_bytes > before / 2) usleep(POLL_MICROSECONDS);
    cache_check(cache);
}

/* With a mapping for each page, this would take twice as many as the default limit allows. */
static void a_big_cache_shrinks_with_few_mappings(void) {
    struct cache cache = cache_new(1250000);
    long table = (cache.end - cache.entries) * sizeof *cache.entries / KB, full = pss_kb() - table;
    cache_thin(cache);
    assert_int_equal(tenure_compact(), 0);
    long held = pss_kb() - table;
    assert_in_range(held, 0, full * 43 / 100);
    assert_in_range(all_mappings().count, 0, full * KB / PAGE / 16);
    /* All that it holds is shared, or kept back for the sake of mappings, or too full to share. */
    struct tenure_statistics now = statistics();
    assert_in_range(now.merged_into_bytes + now.pinned_limit_bytes, held * KB * 85 / 100,
                    held * KB);
    cache_check(cache);
}

static void frees_do_not_cut_runs(void) {
    struct cache cache = cache_thin(cache_new(10L * FEW_ENTRIES));
    compact_and_expect_merges();
    long before = all_mappings().count;
    FOR_EACH_ENTRY(entry, cache) {
        uintptr_t page = (uintptr_t)entry->bytes / PAGE;
        if (page % 2 || page / 16 % 2) entry_evict(entry);
    }
    malloc_trim(0);
    assert_in_range(all_mappings().count, 0, before);
    cache_check(cache);
}

static void pages_give_way_to_runs_as_the_heap_grows(void) {
    struct cache cache = merged_cache();
    long before = all_mappings().count;
    add_ballast();
    compact_and_expect_merges();
    assert_in_range(all_mappings().count, 0, before / 3);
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
    IN_RUNS(runs_come_apart_as_blocks_are_freed, COMPACT),
    IN_RUNS(written_pages_are_merged_again, COMPACT),
    IN_RUNS(dense_pages_stay_ordinary_memory, COMPACT),
    IN_RUNS(frees_do_not_cut_runs, COMPACT),
    SCENARIO(a_big_cache_shrinks_with_few_mappings, COMPACT),
    SCENARIO(pages_give_way_to_runs_as_the_heap_grows, COMPACT),
    SCENARIO(pages_come_apart_unasked, COMPACT),
    SCENARIO(logs_each_pause, COMPACT ":log=log", .check = check_log),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

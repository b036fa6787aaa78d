/* Nobody can tell that pages are merged: not threads, the kernel, later blocks or children. A core
 * dump holds them too. */
#include <elf.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "compaction.h"

enum { ROUNDS = 12 };

static atomic_bool is_over;
static atomic_int laps[4];

struct worker {
    void (*step)(struct entry *entry, unsigned *seed);
    struct cache cache;
    atomic_int *laps;
    pthread_t thread;
};

static void only_read(struct entry *entry, unsigned *seed) {
    (void)seed;
    if (entry->bytes) entry_check(entry);
}

static void rewrite(struct entry *entry, unsigned *seed) {
    only_read(entry, seed);
    if (entry->bytes) entry_rewrite(entry);
}

/* About a tenth stay filled. */
static void replace(struct entry *entry, unsigned *seed) {
    if (entry->bytes)
        entry_evict(entry);
    else if (rand_r(seed) % 9 == 0)
        entry_fill(entry);
}

static int channel[2];

static void have_the_kernel_write(struct entry *entry, unsigned *seed) {
    unsigned char bytes[512];
    if (!entry->bytes) return;
    only_read(entry, seed);
    entry->value = 1 + rand_r(seed) % 255;
    MUST(write(channel[1], memset(bytes, entry->value, entry->size), entry->size) == entry->size);
    MUST(read(channel[0], entry->bytes, entry->size) == entry->size);
}

static void *work(void *argument) {
    struct worker *worker = argument;
    for (unsigned seed = 3; !is_over; (*worker->laps)++)
        FOR_EACH_SLOT(entry, worker->cache) worker->step(entry, &seed);
    return NULL;
}

static void survives_readers_writers_allocators_and_the_kernel(void) {
    struct worker workers[] = {
        {.step = only_read}, {.step = rewrite}, {.step = replace}, {.step = have_the_kernel_write}};
    struct cache cache = merged_cache();
    long share = FEW_ENTRIES / COUNT(workers);
    assert_int_equal(pipe(channel), 0);
    for (int i = 0; i < COUNT(workers); i++) {
        workers[i].cache =
            (struct cache){cache.entries + i * share, cache.entries + (i + 1) * share};
        workers[i].laps = &laps[i];
        workers[i].thread = start_thread(work, &workers[i]);
    }
    for (int round = 0; round < ROUNDS; round++) {
        assert_int_equal(tenure_compact(), 0);
        assert_in_range(all_mappings().merged_bytes, FEW_MERGED_BYTES / 2, LONG_MAX);
        for (int i = 0; i < COUNT(workers); i++)
            for (int lap = laps[i]; laps[i] == lap;) usleep(100);
    }
    is_over = true;
    for (int i = 0; i < COUNT(workers); i++) join(workers[i].thread);
    cache_check(cache);
}

static void *read_entry(void *argument) {
    struct entry *entry = argument;
    MUST(read(channel[0], entry->bytes, entry->size) == entry->size);
    return NULL;
}

static void a_waiting_read_lands_in_the_merged_page(void) {
    struct cache cache = cache_thin(cache_new(FEW_ENTRIES));
    struct entry *entry = cache.entries + FEW_ENTRIES / 2;
    unsigned char bytes[512];
    while (!entry->bytes) entry++;
    assert_int_equal(pipe(channel), 0);
    pthread_t reader = start_thread(read_entry, entry);
    compact_and_expect_merges();
    assert_true(is_merged(entry->bytes, entry->size));
    assert_int_equal(write(channel[1], memset(bytes, ++entry->value, entry->size), entry->size),
                     entry->size);
    join(reader);
    cache_check(cache);
}

/* A free slot of a merged page shows the blocks of the pages that it was merged with. */
static void calloc_clears_the_gaps(void) {
    struct cache cache = merged_cache();
    int on_merged_pages = 0;
    FOR_EACH_SLOT(entry, cache) {
        if (entry->bytes) continue;
        entry->bytes = calloc(1, entry->size);
        MUST(entry->bytes && is_all(entry->bytes, 0, entry->size));
        entry_rewrite(entry);
        if ((entry - cache.entries) % 500 == 0) on_merged_pages += is_merged(entry->bytes, 1);
    }
    assert_in_range(on_merged_pages, 1, INT_MAX);
    cache_check(cache);
}

/* Releasing a page that was still mapped from its file would bring the old contents back. */
static void large_blocks_start_clear_on_once_merged_pages(void) {
    enum { LARGE = 128 * KB };
    struct cache cache = merged_cache();
    uintptr_t low = UINTPTR_MAX, high = 0;
    FOR_EACH_ENTRY(entry, cache) {
        uintptr_t address = (uintptr_t)entry->bytes;
        entry_evict(entry);
        if (address < low) low = address;
        if (address > high) high = address;
    }
    assert_int_equal(tenure_compact(), 0);
    static char *blocks[64];
    int reused = 0;
    for (int i = 0; i < COUNT(blocks); i++) {
        blocks[i] = calloc(1, LARGE);
        MUST(blocks[i] && is_all(blocks[i], 0, LARGE));
        assert_false(is_merged(fill(blocks[i], LARGE), LARGE));
        reused += (uintptr_t)blocks[i] > low && (uintptr_t)blocks[i] < high;
    }
    assert_in_range(reused, 1, COUNT(blocks));
    for (int i = 0; i < COUNT(blocks); i++)
        assert_true(intact(realloc(blocks[i], 2L * LARGE), LARGE));
}

static void hand_over(int to, int from) {
    char token = 0;
    MUST(write(to, &token, 1) == 1 && read(from, &token, 1) == 1);
}

/* Each side writes in turn, and the other must see nothing of it. */
static void assert_child_is_separate(pid_t (*make_child)(void), bool may_allocate) {
    struct cache cache = merged_cache();
    int down[2], up[2];
    MUST(pipe(down) == 0 && pipe(up) == 0);
    pid_t child = make_child();
    if (child == 0) {
        close(down[1]);
        hand_over(up[1], down[0]);
        cache_rewrite(cache);
        cache_rewrite(cache);
        if (may_allocate) compact_and_expect_merges();
        hand_over(up[1], down[0]);
        cache_check(cache);
        _exit(0);
    }
    close(up[1]);
    assert_int_equal(read(up[0], &(char){0}, 1), 1);
    cache_rewrite(cache);
    hand_over(down[1], up[0]);
    cache_check(cache);
    compact_and_expect_merges();
    FOR_EACH_ENTRY(entry, cache) entry_evict(entry);
    assert_int_equal(tenure_compact(), 0);
    assert_int_equal(write(down[1], "", 1), 1);
    assert_int_equal(reap_within(child, 60), 0);
}

static pid_t raw_fork(void) { return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0); }

static void fork_gives_a_copy(void) { assert_child_is_separate(fork, true); }
static void bare_fork_gives_a_copy(void) { assert_child_is_separate(_Fork, false); }
static void raw_fork_gives_a_copy(void) { assert_child_is_separate(raw_fork, false); }

static const Elf64_Ehdr *dump_core_of_child(void) {
    char first = 0;
    struct rlimit limit;
    MUST(read(open("/proc/sys/kernel/core_pattern", O_RDONLY), &first, 1) >= 0);
    MUST(getrlimit(RLIMIT_CORE, &limit) == 0);
    skip_unless(first && !strchr("|/@", first) && limit.rlim_max == RLIM_INFINITY);
    pid_t child = fork();
    if (child == 0) {
        limit.rlim_cur = RLIM_INFINITY;
        MUST(setrlimit(RLIMIT_CORE, &limit) == 0 && mkdir("dump", 0700) == 0 && chdir("dump") == 0);
        MUST(write(open("/proc/self/coredump_filter", O_WRONLY), "0x33", 4) == 4); /* the default */
        signal(SIGABRT, SIG_DFL);
        abort();
    }
    glob_t found;
    skip_unless(WCOREDUMP(reap_within(child, 60)) && glob("dump/*", 0, NULL, &found) == 0);
    int file = open(found.gl_pathv[0], O_RDONLY);
    void *core = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
    MUST(core != MAP_FAILED);
    return core;
}

static int byte_in(const Elf64_Ehdr *core, const void *address) {
    static int latest;
    const Elf64_Phdr *parts = (const void *)((const char *)core + core->e_phoff);
    for (int tried = 0; tried < core->e_phnum; tried++, latest = (latest + 1) % core->e_phnum) {
        uintptr_t offset = (uintptr_t)address - parts[latest].p_vaddr;
        if (parts[latest].p_type == PT_LOAD && offset < parts[latest].p_filesz)
            return ((const unsigned char *)core)[parts[latest].p_offset + offset];
    }
    return -1;
}

static void a_core_dump_holds_every_block(void) {
    struct cache cache = merged_cache();
    const Elf64_Ehdr *core = dump_core_of_child();
    FOR_EACH_ENTRY(entry, cache) {
        for (int at = 0; at < entry->size; at++)
            assert_int_equal(byte_in(core, entry->bytes + at), entry->value);
    }
}

static const struct scenario scenarios[] = {
    SCENARIO(a_core_dump_holds_every_block, COMPACT),
    IN_RUNS(a_core_dump_holds_every_block, COMPACT),
    IN_RUNS(calloc_clears_the_gaps, COMPACT_COLLECT),
    IN_THREE_MODES_AND_RUNS(survives_readers_writers_allocators_and_the_kernel),
    IN_THREE_MODES_AND_RUNS(a_waiting_read_lands_in_the_merged_page),
    IN_THREE_MODES_AND_RUNS(calloc_clears_the_gaps),
    IN_THREE_MODES_AND_RUNS(large_blocks_start_clear_on_once_merged_pages),
    IN_THREE_MODES_AND_RUNS(fork_gives_a_copy),
    IN_THREE_MODES_AND_RUNS(bare_fork_gives_a_copy),
    IN_THREE_MODES_AND_RUNS(raw_fork_gives_a_copy),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

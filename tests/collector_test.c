/* Whole runs of the collector: big leaks, big graphs, and debuggers. */
#include "support/scenario.h"

#define STRACE "strace -f -qq -o /dev/null"
#define GDB "env -u DEBUGINFOD_URLS gdb -q -nx -batch -return-child-result -ex run --args"

struct node {
    struct node *left, *right;
    long value;
};

static struct node *new_node(struct node *left, struct node *right, long value) {
    struct node *node = malloc(sizeof *node);
    MUST(node);
    *node = (struct node){left, right, value};
    return node;
}

static struct node *new_tree(int depth) {
    return depth ? new_node(new_tree(depth - 1), new_tree(depth - 1), depth) : NULL;
}

static bool is_tree(const struct node *tree, int depth) {
    if (depth == 0) return !tree;
    return tree && tree->value == depth && is_tree(tree->left, depth - 1) &&
           is_tree(tree->right, depth - 1);
}

static void collect_fully_then_overwrite(void) {
    scrub();
    for (int generation = 0; generation <= OLDEST; generation++)
        assert_int_equal(tenure_collect(generation), 0);
    leak(16 * MB, sizeof(struct node));
}

/* The live data keeps changing, so that garbage arises in every generation. */
static void two_gigabytes_leak_in_64_megabytes(void) {
    enum { ENTRY_SIZE = KB, ENTRIES = 8 * MB / ENTRY_SIZE };
    static unsigned char *table[ENTRIES], expected[ENTRIES];
    unsigned seed = 1;
    for (int i = 0; i < ENTRIES; i++) table[i] = calloc(1, ENTRY_SIZE);
    for (long leaked = 0, step = 0; leaked < 2048 * MB; step++) {
        size_t size = step % 4096 ? 16 + rand_r(&seed) % 1000 : 200 * KB;
        touched(size);
        leaked += (long)size;
        if (step % 16) continue;
        int index = rand_r(&seed) % ENTRIES;
        table[index] = memset(touched(ENTRY_SIZE), table[index][0] + 1, ENTRY_SIZE);
        expected[index]++;
    }
    for (int i = 0; i < ENTRIES; i++) assert_true(is_all(table[i], expected[i], ENTRY_SIZE));
    assert_in_range(peak_rss_mb(), 0, 63);
}

static void a_program_that_frees_is_rarely_stopped(void) {
    for (long total = 0; total < 1024 * MB; total += KB) free(touched(KB));
    struct tenure_statistics now = statistics();
    assert_in_range(now.collections[0] + now.collections[1] + now.collections[2], 0, 2);
}

static void a_list_of_ten_million_survives(void) {
    enum { LENGTH = 10 * 1000 * 1000 };
    struct node *list = NULL;
    for (long i = 0; i < LENGTH; i++) list = new_node(list, NULL, i);
    collect_fully_then_overwrite();
    long expected = LENGTH;
    for (; list; list = list->left) MUST(list->value == --expected);
    assert_int_equal(expected, 0);
}

/* A list is one piece of work, which passes from marker to marker as each goes idle. */
static void no_work_is_lost_between_markers(void) {
    enum { LENGTH = 500 * 1000, ROUNDS = 100 };
    static struct node *volatile list;
    for (long i = 0; i < LENGTH; i++) list = new_node(list, NULL, i);
    for (int round = 0; round < ROUNDS; round++) assert_int_equal(tenure_collect(OLDEST), 0);
    assert_true(statistics().live_bytes >= LENGTH * sizeof *list);
    long count = 0;
    for (const struct node *node = list; node; node = node->left) count += !is_reclaimed(node);
    assert_int_equal(count, LENGTH);
}

/* Whichever child is followed first, half of the teeth wait on the mark stack. */
static struct node *new_comb(long length) {
    struct node *comb = NULL;
    for (long i = 0; i < length; i++)
        comb = i % 2 ? new_node(comb, new_tree(2), i) : new_node(new_tree(2), comb, i);
    return comb;
}

static void assert_comb(const struct node *comb, long length) {
    for (long i = length - 1; i >= 0; i--) {
        MUST(comb && comb->value == i && is_tree(i % 2 ? comb->right : comb->left, 2));
        comb = i % 2 ? comb->left : comb->right;
    }
}

static void marking_needs_no_new_memory(void) {
    enum { LENGTH = 1000 * 1000 };
    struct node *comb = new_comb(LENGTH);
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_AS, &limit), 0);
    rlim_t in_use = status_number("VmSize:") * KB;
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){in_use, limit.rlim_max}), 0);
    assert_int_equal(tenure_collect(OLDEST), 0);
    assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
    leak(16 * MB, sizeof(struct node));
    assert_comb(comb, LENGTH);
}

static void big_trees_are_told_from_garbage(void) {
    enum { DEPTH = 16, TREES = 32 };
    static struct node *volatile trees[TREES];
    for (int i = 0; i < TREES; i++) trees[i] = new_tree(DEPTH);
    uint64_t all = statistics().live_bytes;
    for (int i = 0; i < TREES; i += 2) trees[i] = NULL;
    collect_fully_then_overwrite();
    assert_int_equal(tenure_collect(OLDEST), 0);
    assert_in_range(statistics().live_bytes, all * 45 / 100, all * 65 / 100);
    for (int i = 1; i < TREES; i += 2) assert_true(is_tree(trees[i], DEPTH));
}

/* Marking threads neither carry over into a child nor keep a process alive. */
static void markers_follow_fork_and_exit(void) {
    big_trees_are_told_from_garbage();
    pid_t child = fork();
    if (child == 0)
        collect_fully_then_overwrite();
    else
        assert_int_equal(reap_within(child, 60), 0);
    pthread_exit(NULL);
}

static void *sleep_beside_a_tree(void *unused) {
    struct node *tree = new_tree(10);
    assert_int_equal(usleep(300 * 1000), 0);
    assert_true(is_tree(tree, 10));
    return unused;
}

static void collect_beside_a_thread(void) {
    pthread_t thread = start_thread(sleep_beside_a_tree, NULL);
    for (int i = 0; i < 3; i++) collect_fully_then_overwrite();
    join(thread);
    assert_true(statistics().reclaimed_bytes >= 16 * MB);
    assert_int_equal(statistics().skipped_collections, 0);
}

static void runs_under_strace(void) { collect_beside_a_thread(); }

/* gdb halts at a fault, even one that is handled. Newer C libraries guard stacks in this way. */
static void runs_under_gdb(void) {
    madvise(map_anonymous(2 * PAGE, MAP_PRIVATE), PAGE, MADV_GUARD_INSTALL);
    collect_beside_a_thread();
}

static const struct scenario scenarios[] = {
    SCENARIO(two_gigabytes_leak_in_64_megabytes, COLLECT),
    SCENARIO(two_gigabytes_leak_in_64_megabytes, COLLECT ":write_tracking=0"),
    SCENARIO(a_program_that_frees_is_rarely_stopped, COLLECT),
    SCENARIO(a_list_of_ten_million_survives, COLLECT),
    SCENARIO(a_list_of_ten_million_survives, COLLECT ":markers=2"),
    SCENARIO(no_work_is_lost_between_markers, COLLECT ":markers=2"),
    SCENARIO(marking_needs_no_new_memory, COLLECT),
    SCENARIO(marking_needs_no_new_memory, COLLECT ":markers=2"),
    SCENARIO(big_trees_are_told_from_garbage, COLLECT),
    SCENARIO(big_trees_are_told_from_garbage, COLLECT ":markers=2:verify=1"),
    SCENARIO(markers_follow_fork_and_exit, COLLECT ":markers=2"),
    SCENARIO(runs_under_strace, COLLECT, .launcher = STRACE),
    SCENARIO(runs_under_gdb, COLLECT, .launcher = GDB, .check = assert_success),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

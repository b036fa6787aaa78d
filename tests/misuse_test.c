/* A bad free or realloc stops the program with one exact line. */
#include <malloc.h>

#include "support/scenario.h"

#define DOUBLE_FREE "double free"
#define INTERIOR "not the start of a block"

enum { SMALL = 100, LARGE = 200 * KB, BIG = 100 * MB };

/* The scenario prints on standard output what must follow on standard error. */
static void expect(const char *function, const void *pointer, const char *fault) {
    char line[120];
    int length = snprintf(line, sizeof line, "tenure: %s(%p): %s\n", function, pointer, fault);
    MUST(write(STDOUT_FILENO, line, length) == length);
}

static void check_abort(const struct outcome *outcome) {
    assert_string_not_equal(outcome->output, "");
    assert_string_equal(outcome->errors, outcome->output);
    assert_true(WIFSIGNALED(outcome->status) && WTERMSIG(outcome->status) == SIGABRT);
}

static void bad_free(void *pointer, const char *fault) {
    expect("free", pointer, fault);
    free(pointer);
}

static void bad_realloc(void *pointer, const char *fault) {
    expect("realloc", pointer, fault);
    MUST(realloc(pointer, 1000));
}

static void *freed(size_t size) {
    void *volatile block = malloc(size);
    free(block);
    return block;
}

static char *inside(size_t size, size_t offset) { return (char *)malloc(size) + offset; }

static void free_tiny_twice(void) { bad_free(freed(1), DOUBLE_FREE); }
static void free_small_twice(void) { bad_free(freed(SMALL), DOUBLE_FREE); }
static void free_biggest_small_twice(void) { bad_free(freed(84999), DOUBLE_FREE); }
static void free_large_twice(void) { bad_free(freed(LARGE), DOUBLE_FREE); }
static void free_big_twice(void) { bad_free(freed(BIG), DOUBLE_FREE); }
static void realloc_freed_small(void) { bad_realloc(freed(SMALL), DOUBLE_FREE); }
static void realloc_freed_large(void) { bad_realloc(freed(LARGE), DOUBLE_FREE); }
static void free_inside_small(void) { bad_free(inside(SMALL, 16), INTERIOR); }
static void free_unaligned_small(void) { bad_free(inside(SMALL, 1), INTERIOR); }
static void free_inside_large(void) { bad_free(inside(LARGE, 16), INTERIOR); }
static void free_pages_inside_large(void) { bad_free(inside(LARGE, 128 * KB), INTERIOR); }
static void free_inside_big(void) { bad_free(inside(BIG, 64 * MB), INTERIOR); }
static void realloc_inside_small(void) { bad_realloc(inside(SMALL, 16), INTERIOR); }
static void realloc_inside_large(void) { bad_realloc(inside(LARGE, PAGE), INTERIOR); }

static void free_again_much_later(void) {
    static void *blocks[10000];
    for (int i = 0; i < COUNT(blocks); i++) blocks[i] = malloc(SMALL);
    for (int i = 0; i < COUNT(blocks); i += 2) free(blocks[i]);
    bad_free(blocks[100], DOUBLE_FREE);
}

static void free_again_after_a_collection(void) {
    void *volatile neighbour = malloc(SMALL), *block = freed(SMALL);
    MUST(neighbour && tenure_collect(OLDEST) == 0);
    bad_free(block, DOUBLE_FREE);
}

static void *free_again(void *block) {
    bad_free(block, DOUBLE_FREE);
    return NULL;
}

static void *return_at_once(void *unused) { return unused; }

/* The first thread to be started allocates, and might be given the freed block's address. */
static void free_again_in_another_thread(void) {
    join(start_thread(return_at_once, NULL));
    join(start_thread(free_again, freed(3000)));
}

/* Every size, and every place where a freed slot can wait. Each try is a child that must abort. */
static void assert_child_aborts(void (*misuse)(size_t size), size_t size) {
    pid_t child = fork();
    if (!child) {
        MUST(setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0 && close(STDERR_FILENO) == 0);
        misuse(size);
        _exit(0);
    }
    int status = reap(child);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT, "%zu bytes: status %#x", size,
            status);
}

static void at_every_size(void (*misuse)(size_t size)) {
    for (size_t size = 24; size < 3 * MB; size += size / 3) assert_child_aborts(misuse, size);
}

/* Caches grow with use, so this gives the class one. */
static void warm_up(size_t size) {
    for (int round = 0; round < 4; round++) {
        void *volatile first = malloc(size), *volatile second = malloc(size);
        free(first);
        free(second);
    }
}

static void free_around_another(size_t size) {
    warm_up(size);
    void *volatile first = malloc(size), *volatile second = malloc(size);
    free(first);
    free(second);
    free(first);
}

static void *volatile shared;
static sem_t is_freed;

static void *free_and_stay(void *size) {
    warm_up((size_t)size);
    free(shared = malloc((size_t)size));
    sem_post(&is_freed);
    for (;;) pause();
    return NULL;
}

static void free_after_a_living_thread(size_t size) {
    MUST(sem_init(&is_freed, 0, 0) == 0);
    start_thread(free_and_stay, (void *)size);
    await(&is_freed);
    free(shared);
}

enum { NEIGHBOURS = 300 };

/* Returns a freed block whose page has gone back to the system, between two that are live. */
static void *released(size_t size) {
    static void *volatile blocks[NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++) blocks[i] = malloc(size);
    for (int i = 1; i < NEIGHBOURS - 1; i++) free(blocks[i]);
    malloc_trim(0);
    return blocks[NEIGHBOURS - 2];
}

static void free_after_release(size_t size) { free(released(size)); }
static void realloc_after_release(size_t size) { shared = realloc(released(size), size); }

static void free_after_release_and_reuse(size_t size) {
    void *block = released(size);
    if ((shared = malloc(size)) == block) free(block);
    free(block);
}

static void free_past_the_start(size_t size) { free(inside(size, 16)); }
static void free_near_the_end(size_t size) { free(inside(size, (size - 1) / 16 * 16)); }

static void twice_around_another(void) { at_every_size(free_around_another); }
static void after_a_living_thread(void) { at_every_size(free_after_a_living_thread); }
static void after_release(void) { at_every_size(free_after_release); }
static void resizing_after_release(void) { at_every_size(realloc_after_release); }
static void after_release_and_reuse(void) { at_every_size(free_after_release_and_reuse); }
static void past_the_start(void) { at_every_size(free_past_the_start); }
static void near_the_end(void) { at_every_size(free_near_the_end); }

static void free_after_clearing(size_t size) {
    warm_up(size);
    void **volatile block = malloc(size);
    free(block);
    if (size < 85000) block[1] = NULL;
    free(block);
}

static void after_clearing_the_freed_block(void) { at_every_size(free_after_clearing); }

/* The neighbour waits in the thread's run, or has never left its arena. */
static void free_the_next_slot(size_t size) {
    char *volatile block = malloc(size);
    free(block + malloc_usable_size(block));
}

static void free_a_far_slot(size_t size) {
    char *volatile block = malloc(size);
    free(block + 16 * KB / size * size);
}

static void free_a_slot_that_was_never_a_block(void) {
    for (size_t size = 16; size <= 64; size += 16) {
        while (free(malloc(size)), (uintptr_t)(shared = malloc(size)) % (64 * KB)) continue;
        assert_child_aborts(free_the_next_slot, size);
        assert_child_aborts(free_a_far_slot, size);
    }
}

static pthread_barrier_t both_ready;

static void *free_with_the_other(void *block) {
    free(malloc(LARGE / 2));
    pthread_barrier_wait(&both_ready);
    static int arrived;
    for (__atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST);
         __atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < 2;)
        sched_yield();
    free(block);
    return NULL;
}

static void free_in_two_threads(size_t size) {
    MUST(pthread_barrier_init(&both_ready, NULL, 2) == 0);
    pthread_t other = start_thread(free_with_the_other, shared = malloc(size));
    free_with_the_other(shared);
    join(other);
}

static void free_large_in_two_threads_at_once(void) {
    for (int i = 0; i < 200; i++) assert_child_aborts(free_in_two_threads, 120 * KB);
}

/* 65,536 bytes do not divide into slots of 48, and what is left over is none. */
static void free_the_end_of_an_arena(void) {
    uintptr_t arena = (uintptr_t)malloc(40) / (64 * KB) * (64 * KB);
    bad_free((void *)(arena + 64 * KB / 48 * 48), INTERIOR);
}

static void free_again_on_a_merged_page(void) {
    static void *volatile blocks[100000];
    for (int i = 0; i < COUNT(blocks); i++) blocks[i] = touched(SMALL);
    unsigned seed = 1;
    for (int i = 0; i < COUNT(blocks); i++)
        if (rand_r(&seed) % 10 || i == COUNT(blocks) / 2) free(blocks[i]);
    MUST(tenure_compact() == 0 && statistics().merged_bytes > 0);
    bad_free(blocks[COUNT(blocks) / 2], DOUBLE_FREE);
}

/* A program may put any bytes in its block, those that it had while it was free included. */
static void a_block_that_looks_free_is_not(void) {
    for (size_t size = 16; size < 80 * KB; size += size / 3) {
        warm_up(size);
        char *volatile block = malloc(size), as_freed[16];
        free(block);
        memcpy(as_freed, block, sizeof as_freed);
        MUST(malloc(size) == block);
        memcpy(block, as_freed, sizeof as_freed);
        MUST(malloc_usable_size(block) >= size && realloc(block, size) == block);
        free(block);
    }
}

#define CAUGHT(function) IN_EVERY_MODE(function, .check = check_abort)

static const struct scenario scenarios[] = {
    CAUGHT(free_tiny_twice),
    CAUGHT(free_small_twice),
    CAUGHT(free_biggest_small_twice),
    CAUGHT(free_large_twice),
    CAUGHT(free_big_twice),
    CAUGHT(free_inside_large),
    CAUGHT(free_pages_inside_large),
    CAUGHT(free_inside_big),
    CAUGHT(realloc_inside_large),
    CAUGHT(realloc_freed_large),
    CAUGHT(realloc_freed_small),
    CAUGHT(free_inside_small),
    CAUGHT(free_unaligned_small),
    CAUGHT(realloc_inside_small),
    CAUGHT(free_again_much_later),
    CAUGHT(free_again_in_another_thread),
    CAUGHT(free_the_end_of_an_arena),
    SCENARIO(free_again_after_a_collection, COLLECT, .check = check_abort),
    SCENARIO(free_again_on_a_merged_page, "compact=1", .check = check_abort),
    IN_EVERY_MODE(twice_around_another),
    IN_EVERY_MODE(after_a_living_thread),
    IN_EVERY_MODE(after_release),
    IN_EVERY_MODE(resizing_after_release),
    IN_EVERY_MODE(after_release_and_reuse),
    IN_EVERY_MODE(past_the_start),
    IN_EVERY_MODE(near_the_end),
    IN_EVERY_MODE(after_clearing_the_freed_block),
    SCENARIO(free_a_slot_that_was_never_a_block, MANUAL),
    SCENARIO(free_large_in_two_threads_at_once, "shards=2"),
    SCENARIO(a_block_that_looks_free_is_not, MANUAL),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

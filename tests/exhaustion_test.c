/* Running out of address space gives NULL and ENOMEM, and leaves the whole heap usable. */
#include <malloc.h>

#include "support/scenario.h"

#define LIMITED "prlimit --as=268435456"

enum { LIMIT = 256 * MB, SMALL = 1000, LARGE = 300 * KB, BIG = 20 * MB };

/* Returns a list of all the blocks that could be had. */
static void **exhaust(size_t size) {
    void **list = NULL, **node;
    size_t total = 0;
    for (errno = 0; (node = malloc(size)); total += size) {
        *node = list;
        list = node;
    }
    assert_int_equal(errno, ENOMEM);
    assert_in_range(total, LIMIT / 2, LIMIT);
    return list;
}

static void free_list(void **list) {
    while (list) {
        void **next = *list;
        free(list);
        list = next;
    }
}

static void exhaust_in_turn(size_t first, size_t second) {
    free_list(exhaust(first));
    free_list(exhaust(second));
    free_list(exhaust(first));
}

static void small_then_large(void) { exhaust_in_turn(SMALL, LARGE); }
static void large_then_small(void) { exhaust_in_turn(LARGE, SMALL); }
static void small_then_big(void) { exhaust_in_turn(SMALL, BIG); }

static void small_then_one_block_of_half_the_limit(void) {
    free_list(exhaust(SMALL));
    assert_non_null(malloc(LIMIT / 2));
}

/* As in glibc. It matters as much where the system accounts strictly for what is mapped. */
static void freed_blocks_leave_room_for_mappings(void) {
    free_list(exhaust(2 * MB));
    map_anonymous(LIMIT / 2, MAP_PRIVATE);
}

static void limit_set_while_running(void) {
    free(touched(SMALL));
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){LIMIT, LIMIT}), 0);
    munmap(map_anonymous(LIMIT / 2, MAP_PRIVATE), LIMIT / 2);
    small_then_large();
}

static void every_function_fails_cleanly(void) {
    void *volatile small = new_block(), *volatile large = fill(touched(LARGE), LARGE);
    void **list = exhaust(SMALL), *aligned = NULL;
    assert_fails(calloc(1, BIG), NULL, ENOMEM);
    assert_fails(memalign(PAGE, BIG), NULL, ENOMEM);
    assert_fails(realloc(small, BIG), NULL, ENOMEM);
    assert_fails(realloc(large, BIG), NULL, ENOMEM);
    assert_int_equal(posix_memalign(&aligned, PAGE, BIG), ENOMEM);
    assert_true(intact(small, BLOCK) && intact(large, LARGE));
    assert_non_null(realloc(large, LARGE / 2));
    free_list(list);
}

static void *allocate_for_the_first_time(void *barrier) {
    pthread_barrier_wait(barrier);
    errno = 0;
    void *block = malloc(SMALL);
    assert_true(block || errno == ENOMEM);
    free(block);
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    return new_block();
}

static void a_thread_may_begin_in_a_full_heap(void) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = start_thread(allocate_for_the_first_time, &barrier);
    void **list = exhaust(SMALL);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    free_list(list);
    pthread_barrier_wait(&barrier);
    assert_true(intact(join(thread), BLOCK));
}

/* Held from an array, not in a list, so that one stale word cannot keep them all. */
static void *volatile held[LIMIT / SMALL];

NOINLINE static void fill_heap_with_old_garbage(size_t size) {
    int count = 0;
    while ((held[count] = malloc(size))) count++;
    assert_in_range(count * size, LIMIT / 2, LIMIT);
    for (int generation = 0; generation <= OLDEST; generation++)
        assert_int_equal(tenure_collect(generation), 0);
    while (count > 0) held[--count] = NULL;
}

static void malloc_collects_before_it_fails(void) {
    const size_t sizes[] = {SMALL, LARGE, SMALL, BIG};
    for (int i = 0; i < COUNT(sizes); i++) {
        fill_heap_with_old_garbage(sizes[i]);
        scrub();
    }
    assert_non_null(malloc(LIMIT / 4));
}

static void check_exhaustion_was_logged(const struct outcome *outcome) {
    assert_silent_success(outcome);
    assert_success(process_run("grep -q ' generation=2 reason=exhaustion ' log"));
}

static const struct scenario scenarios[] = {
    IN_EVERY_MODE(small_then_large, .launcher = LIMITED),
    IN_EVERY_MODE(large_then_small, .launcher = LIMITED),
    IN_EVERY_MODE(small_then_big, .launcher = LIMITED),
    IN_EVERY_MODE(small_then_one_block_of_half_the_limit, .launcher = LIMITED),
    IN_EVERY_MODE(freed_blocks_leave_room_for_mappings, .launcher = LIMITED),
    IN_EVERY_MODE(every_function_fails_cleanly, .launcher = LIMITED),
    IN_EVERY_MODE(a_thread_may_begin_in_a_full_heap, .launcher = LIMITED),
    IN_EVERY_MODE(limit_set_while_running),
    SCENARIO(malloc_collects_before_it_fails, COLLECT ":log=log", .launcher = LIMITED,
             .check = check_exhaustion_was_logged),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

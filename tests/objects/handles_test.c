/* Handles, on objects and on blocks from malloc. */
#include "objects.h"

static tenure_handle *strong[CROWD], *weak[CROWD], *second_weak[CROWD];

/* A block, an object, and now and then a large one of each. */
static struct cell *new_target(long i) {
    struct cell *cell = i % 200 == 0   ? calloc(1, LARGE)
                        : i % 200 == 1 ? new_object(new_layout(LARGE, 2))
                        : i % 2        ? calloc(1, sizeof *cell)
                                       : new_cell(i);
    cell->number = i;
    return cell;
}

static void hold(long i) {
    struct cell *cell = new_target(i);
    strong[i] = new_handle(cell, i % 3 ? TENURE_STRONG : TENURE_PINNED);
    weak[i] = new_handle(cell, TENURE_WEAK);
    second_weak[i] = new_handle(&cell->number, TENURE_WEAK);
}

static void check_held(long i) {
    struct cell *cell = tenure_handle_get(strong[i]);
    assert_true(!is_reclaimed(cell) && cell->number == i);
    assert_ptr_equal(tenure_handle_get(weak[i]), cell);
    assert_ptr_equal(tenure_handle_get(second_weak[i]), &cell->number);
}

static void let_go(long i) { tenure_handle_free(strong[i]); }

static bool is_cleared(long i) {
    struct cell *cell = tenure_handle_get(weak[i]);
    assert_ptr_equal(tenure_handle_get(second_weak[i]), cell ? &cell->number : NULL);
    assert_true(!cell || (!is_reclaimed(cell) && cell->number == i));
    return !cell;
}

static void strong_ones_keep_and_weak_ones_do_not(void) {
    for_crowd(hold);
    const int generations[] = {0, 0, 1, 0, 1, 2, 0};
    for (int i = 0; i < COUNT(generations); i++) {
        collect(generations[i]);
        for_crowd(check_held);
    }
    compact();
    for_crowd(check_held);
    for_crowd(let_go);
    collect(OLDEST);
    assert_nearly_all(count_crowd(is_cleared));
}

/* Each round reuses handles that lie among old ones. Large targets wait for a full collection. */
static void a_weak_one_is_cleared_with_the_generation_of_its_target(void) {
    enum { LARGE_TARGETS = CROWD / 100 };
    for (int generation = 0; generation <= OLDEST; generation++) {
        for_crowd(hold);
        for (int younger = 0; younger < generation; younger++) collect(younger);
        for_crowd(let_go);
        if (generation) collect(generation - 1);
        assert_int_equal(count_crowd(is_cleared), 0);
        collect(generation);
        assert_nearly_all(count_crowd(is_cleared) + (generation < OLDEST ? LARGE_TARGETS : 0));
    }
}

static void free_target(long i) {
    void *target = tenure_handle_get(strong[i]);
    let_go(i);
    if (i % 5)
        free(target);
    else
        assert_ptr_not_equal(realloc(target, i % 200 ? LARGE : 1), target);
}

static void free_and_realloc_clear_weak_ones_at_once(void) {
    for_crowd(hold);
    compact();
    for_crowd(free_target);
    assert_int_equal(count_crowd(is_cleared), CROWD);
}

static void weak_ones_may_be_freed_in_any_order(void) {
    enum { SIBLINGS = 4 };
    void *survivor = new_block();
    for (int freed = 0; freed < 1 << SIBLINGS; freed++) {
        void *block = new_block();
        for (int i = 0; i < SIBLINGS; i++) weak[i] = new_handle(block, TENURE_WEAK);
        for (int i = 0; i < SIBLINGS; i++) {
            if (!(freed >> i & 1)) continue;
            tenure_handle_free(weak[i]);
            weak[i] = new_handle(survivor, TENURE_WEAK);
        }
        free(block);
        for (int i = 0; i < SIBLINGS; i++)
            assert_ptr_equal(tenure_handle_get(weak[i]), freed >> i & 1 ? survivor : NULL);
    }
}

static void a_handle_may_hold_null(void) {
    for (enum tenure_handle_kind kind = TENURE_STRONG; kind <= TENURE_WEAK; kind++) {
        tenure_handle *handle = new_handle(NULL, kind);
        compact();
        assert_null(tenure_handle_get(handle));
        tenure_handle_free(handle);
    }
    tenure_handle_free(NULL);
}

enum { RACES = 300 };

static void *volatile blocks[CROWD];
static pthread_barrier_t barrier;

static void watch_block(long i) { weak[i] = new_handle(blocks[i] = malloc(1), TENURE_WEAK); }
static void free_block(long i) { free(blocks[i]); }
static void free_weak(long i) { tenure_handle_free(weak[CROWD - 1 - i]); }

static void race(void (*step)(long i)) {
    pthread_barrier_wait(&barrier);
    for_crowd(step);
    pthread_barrier_wait(&barrier);
}

static void *free_blocks(void *unused) {
    for (int round = 0; round < RACES; round++) race(free_block);
    return unused;
}

/* The two threads go opposite ways, so that they meet at one block. */
static void one_thread_may_free_the_target_and_another_the_handle(void) {
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = start_thread(free_blocks, NULL);
    for (int round = 0; round < RACES; round++) {
        for_crowd(watch_block);
        race(free_weak);
    }
    join(thread);
    strong_ones_keep_and_weak_ones_do_not();
}

static const struct scenario scenarios[] = {
    SCENARIO(strong_ones_keep_and_weak_ones_do_not, COLLECT ":verify=1"),
    SCENARIO(a_weak_one_is_cleared_with_the_generation_of_its_target, COLLECT),
    SCENARIO(free_and_realloc_clear_weak_ones_at_once, COLLECT),
    SCENARIO(weak_ones_may_be_freed_in_any_order, COLLECT),
    SCENARIO(a_handle_may_hold_null, COLLECT),
    SCENARIO(one_thread_may_free_the_target_and_another_the_handle, COLLECT ":verify=1"),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

/* Finalizers, and all that one may do. */
#include "objects.h"

static atomic_int runs[CROWD];
static tenure_handle *handles[CROWD];
static pthread_t main_thread;
static void (*finalizer)(void *object); /* what add_doomed sets */

static void count_run(void *object) {
    struct cell *cell = object;
    assert_false(pthread_equal(pthread_self(), main_thread));
    assert_false(is_reclaimed(cell));
    check_block(cell->other, "an object that is being finalized");
    runs[cell->number]++;
}

static struct cell *new_doomed(long i) {
    struct cell *cell = i % 500 == 0 ? calloc(1, LARGE) : i % 2 ? calloc(1, BLOCK) : new_cell(i);
    cell->number = i;
    cell->other = new_block();
    main_thread = pthread_self();
    assert_int_equal(tenure_set_finalizer(cell, finalizer ? finalizer : count_run), 0);
    return cell;
}

static void add_doomed(long i) { new_doomed(i); }
static void add_held(long i) { handles[i] = new_handle(new_doomed(i), TENURE_STRONG); }
static void let_go(long i) { tenure_handle_free(handles[i]); }

static bool has_run(long i) {
    assert_in_range(runs[i], 0, 1);
    return runs[i];
}

static long finalize_all(int generation) {
    collect(generation);
    tenure_wait_for_finalizers();
    return count_crowd(has_run);
}

static void each_runs_once_and_then_the_memory_is_reclaimed(void) {
    for_crowd(add_doomed);
    assert_nearly_all(finalize_all(0));
    for (int round = 0; round < 3; round++) assert_nearly_all(finalize_all(OLDEST));
    assert_true(statistics().reclaimed_bytes >= (CROWD - STRAYS) * BLOCK);
}

static void none_runs_while_its_object_is_reachable(void) {
    for_crowd(add_held);
    for (int generation = 0; generation <= OLDEST; generation++)
        assert_int_equal(finalize_all(generation), 0);
    compact();
    assert_true(statistics().moved_objects > 0);
    for_crowd(let_go);
    assert_nearly_all(finalize_all(OLDEST));
}

static void cancel(long i) {
    struct cell *cell = new_doomed(i);
    if (i % 3)
        assert_int_equal(tenure_set_finalizer(cell, NULL), 0);
    else
        free(cell);
}

static void null_and_free_cancel_it(void) {
    assert_int_equal(tenure_set_finalizer(new_block(), NULL), 0);
    for_crowd(cancel);
    assert_int_equal(finalize_all(OLDEST), 0);
}

static void must_not_run(void *object) { die("finalized %p", object); }

static void replace(long i) { assert_int_equal(tenure_set_finalizer(new_doomed(i), count_run), 0); }

static void a_second_replaces_the_first(void) {
    finalizer = must_not_run;
    for_crowd(replace);
    assert_nearly_all(finalize_all(OLDEST));
}

static void add_pair(long i) {
    if (i % 2) return;
    struct cell *first = new_doomed(i), *second = new_doomed(i + 1);
    first->next = second;
    second->next = first;
}

static void check_partner(void *object) {
    const struct cell *cell = object;
    assert_true(!is_reclaimed(cell->next) && cell->next->next == cell);
    count_run(object);
}

static void every_member_of_a_cycle_is_finalized(void) {
    finalizer = check_partner;
    for_crowd(add_pair);
    assert_nearly_all(finalize_all(OLDEST));
}

/* The partner's own turn has not come, or else it would have freed this one. */
static void free_both(void *object) {
    struct cell *cell = object;
    count_run(cell);
    free(cell->next);
    free(cell);
}

static void free_cancels_one_that_is_queued(void) {
    finalizer = free_both;
    for_crowd(add_pair);
    assert_nearly_all(2 * finalize_all(OLDEST));
    assert_nearly_all(2 * finalize_all(OLDEST));
}

static void resurrect(void *object) {
    long i = ((struct cell *)object)->number;
    assert_null(tenure_handle_get(handles[i]));
    handles[i] = new_handle(object, TENURE_STRONG);
    count_run(object);
}

static void add_watched(long i) { handles[i] = new_handle(new_doomed(i), TENURE_WEAK); }

static void doom_again(long i) {
    struct cell *cell = tenure_handle_get(handles[i]);
    assert_int_equal(cell->number, i);
    check_block(cell->other, "a resurrected object");
    runs[i] = 0;
    assert_int_equal(tenure_set_finalizer(cell, count_run), 0);
    let_go(i);
}

static void a_resurrected_object_lives_on_without_its_weak_handles(void) {
    finalizer = resurrect;
    for_crowd(add_watched);
    assert_nearly_all(finalize_all(OLDEST));
    compact();
    assert_nearly_all(finalize_all(OLDEST));
    for_crowd(doom_again);
    assert_nearly_all(finalize_all(OLDEST));
}

static sem_t has_begun, may_end;

static void block_once(void *object) {
    static bool has_blocked;
    if (!has_blocked) {
        has_blocked = true;
        sem_post(&has_begun);
        await(&may_end);
    }
    count_run(object);
}

static void block_the_queue(void) {
    sem_init(&has_begun, 0, 0);
    sem_init(&may_end, 0, 0);
    finalizer = block_once;
    for_crowd(add_doomed);
    collect(0);
    await(&has_begun);
}

/* This thread runs while a finalizer does, so that is outside the pause. */
static void the_queue_is_a_root_while_one_blocks(void) {
    block_the_queue();
    for (int generation = 0; generation <= OLDEST; generation++) {
        leak(MB, BLOCK);
        collect(generation);
    }
    compact();
    assert_true(statistics().moved_objects > 0);
    sem_post(&may_end);
    assert_nearly_all(finalize_all(0));
}

static void a_child_inherits_the_queue_but_not_the_running_one(void) {
    block_the_queue();
    pid_t child = fork();
    if (child == 0) _exit(finalize_all(0) < CROWD - STRAYS);
    assert_int_equal(reap_within(child, 60), 0);
    assert_int_equal(count_crowd(has_run), 0);
}

static void use_the_heap(void *object) {
    leak(10 * KB, BLOCK);
    if (((struct cell *)object)->number % 100 == 0) MUST(tenure_compact() == 0);
    tenure_wait_for_finalizers();
    count_run(object);
}

static void one_may_allocate_collect_and_wait(void) {
    finalizer = use_the_heap;
    for_crowd(add_doomed);
    assert_nearly_all(finalize_all(OLDEST));
}

static pid_t forked = -1;

static void check_at_exit(void) { MUST(count_crowd(has_run) >= CROWD - STRAYS); }

static void fork_once(void *object) {
    if (forked < 0 && (forked = fork()) == 0) atexit(check_at_exit);
    count_run(object);
}

/* The child has no thread of the program's, so it ends when its queue is empty. */
static void one_may_fork(void) {
    finalizer = fork_once;
    for_crowd(add_doomed);
    assert_nearly_all(finalize_all(0));
    assert_int_equal(reap_within(forked, 60), 0);
}

static void exit_well(void *object) { exit(object == NULL); }

static void one_may_exit(void) {
    finalizer = exit_well;
    for_crowd(add_doomed);
    finalize_all(0);
    die("the process went on");
}

static void none_runs_at_exit(void) {
    finalizer = must_not_run;
    for_crowd(add_doomed);
}

static void finalize_at_exit(void) {
    for_crowd(let_go);
    assert_nearly_all(finalize_all(OLDEST));
    fputs("finalized\n", stderr);
}

static void an_exit_handler_may_wait_after_the_last_thread(void) {
    for_crowd(add_held);
    atexit(finalize_at_exit);
    pthread_exit(NULL);
}

static void waiting_for_none_starts_no_thread(void) {
    tenure_wait_for_finalizers();
    tenure_handle_free(new_handle(new_cell(0), TENURE_WEAK));
    tenure_wait_for_finalizers();
    assert_int_equal(status_number("Threads:"), 1);
}

#define VERIFY COLLECT ":verify=1"

static const struct scenario scenarios[] = {
    SCENARIO(each_runs_once_and_then_the_memory_is_reclaimed, VERIFY),
    SCENARIO(each_runs_once_and_then_the_memory_is_reclaimed, COLLECT ":inspect=0"),
    SCENARIO(none_runs_while_its_object_is_reachable, VERIFY),
    SCENARIO(null_and_free_cancel_it, VERIFY),
    SCENARIO(a_second_replaces_the_first, COLLECT),
    SCENARIO(every_member_of_a_cycle_is_finalized, COLLECT),
    SCENARIO(free_cancels_one_that_is_queued, VERIFY),
    SCENARIO(a_resurrected_object_lives_on_without_its_weak_handles, VERIFY),
    SCENARIO(the_queue_is_a_root_while_one_blocks, VERIFY),
    SCENARIO(a_child_inherits_the_queue_but_not_the_running_one, COLLECT),
    SCENARIO(one_may_allocate_collect_and_wait, VERIFY),
    SCENARIO(one_may_fork, COLLECT),
    SCENARIO(one_may_exit, COLLECT),
    SCENARIO(none_runs_at_exit, COLLECT),
    SCENARIO(an_exit_handler_may_wait_after_the_last_thread, COLLECT, .errors = "finalized\n"),
    SCENARIO(waiting_for_none_starts_no_thread, COLLECT ":inspect=0"),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

/* Leak kinds, the roots that count and those that must not, and paths. Blocks are told apart by
 * their sizes. */
#include <dlfcn.h>
#include <mqueue.h>
#include <sys/epoll.h>

#include "report.h"

static void *volatile roots[8];

NOINLINE static void **pointing_to(void *target, size_t size) {
    void **block = malloc(size);
    block[1] = target;
    return block;
}

static void assert_lost(const struct outcome *outcome, size_t bytes, size_t blocks) {
    report_read_after(outcome);
    assert_amount(TOTALS->kinds[LEAK_DEFINITE], bytes, blocks);
}

static void nothing_is_lost(const struct outcome *outcome) {
    assert_lost(outcome, 0, 0);
    assert_amount(TOTALS->kinds[LEAK_POSSIBLE], 0, 0);
}

static void one_block_is_lost(const struct outcome *outcome) { assert_lost(outcome, 1001, 1); }

static void the_four_kinds(void) {
    pointing_to(pointing_to(malloc(103), 102), 101);
    roots[0] = (char *)pointing_to(malloc(105), 104) + 16;
    roots[1] = pointing_to(malloc(200007), 106);
    roots[2] = (char *)malloc(128) + 128;
    roots[3] = malloc(0); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
}

static void check_four_kinds(const struct outcome *outcome) {
    assert_lost(outcome, 101 + 128, 2);
    assert_amount(TOTALS->kinds[LEAK_INDIRECT], 102 + 103, 2);
    assert_amount(TOTALS->kinds[LEAK_POSSIBLE], 104 + 105, 2);
    assert_int_equal(report_site(LEAK_DEFINITE, 101)->held_indirect_bytes, 102 + 103);
    assert_int_equal(report_site(LEAK_REACHABLE, 200007)->allocator, BY_MALLOC);
}

static void a_cycle_is_blamed_on_its_oldest_block(void) {
    void *tail = malloc(50);
    void **oldest = pointing_to(NULL, 700), **younger = pointing_to(oldest, 30);
    oldest[1] = younger;
    younger[2] = tail;
}

static void check_cycle(const struct outcome *outcome) {
    assert_lost(outcome, 700, 1);
    assert_int_equal(report_site(LEAK_DEFINITE, 700)->held_indirect_bytes, 30 + 50);
}

static void a_length_may_come_before_the_data(void) {
    size_t *block = malloc(108);
    *block = 100;
    roots[0] = block + 1;
}

NOINLINE static void leave_copies_on_the_stack(void *block) {
    void *volatile copies[512];
    for (int i = 0; i < COUNT(copies); i++) copies[i] = block;
}

static void dead_frames_hide_nothing(void) { leave_copies_on_the_stack(malloc(1001)); }

static void *copy_and_return(void *block) {
    leave_copies_on_the_stack(block);
    return block;
}

static void dead_threads_hide_nothing(void) { join(start_thread(copy_and_return, malloc(1001))); }

static pthread_t start_with(pthread_attr_t *attributes, void *block) {
    pthread_t thread;
    MUST(pthread_create(&thread, attributes, copy_and_return, block) == 0);
    return thread;
}

/* As from glibc 2.42 on, where a guard is no mapping of its own. */
static void guardless_threads_hide_nothing(void) {
    pthread_attr_t attributes;
    MUST(pthread_attr_init(&attributes) == 0 && pthread_attr_setguardsize(&attributes, 0) == 0);
    void *block = malloc(1001);
    pthread_t first = start_with(&attributes, block), second = start_with(&attributes, block);
    join(first);
    join(second);
}

static void a_stack_that_was_lent_holds_roots_again(void) {
    pthread_attr_t attributes;
    void **stack = map_anonymous(MB, MAP_PRIVATE);
    MUST(pthread_attr_init(&attributes) == 0 && pthread_attr_setstack(&attributes, stack, MB) == 0);
    join(start_with(&attributes, NULL));
    stack[100] = malloc(1001);
}

static void an_unjoined_thread_keeps_its_result(void) {
    long before = status_number("Threads:");
    start_thread(copy_and_return, malloc(1001));
    while (status_number("Threads:") > before) usleep(1000);
}

static void recycled_memory_hides_nothing(void) {
    for (int i = 0; i < 10000; i++) free(touched(1000));
    free(pointing_to(malloc(1001), 64));
    roots[0] = malloc(64);
    void **shrunk = realloc(pointing_to(NULL, 4000), 4000);
    shrunk[3990 / 8] = malloc(1002);
    roots[1] = realloc(realloc(shrunk, 3900), 4000);
}

static void check_recycled(const struct outcome *outcome) { assert_lost(outcome, 1001 + 1002, 2); }

static void a_dangling_pointer_hides_nothing(void) {
    free(roots[0] = malloc(1001));
    touched(1001);
}

static sem_t is_holding;

static void *hold_for_ever(void *unused) {
    void *volatile block = malloc(1001);
    sem_post(&is_holding);
    while (block) pause();
    return unused;
}

static void roots_of_every_kind(void) {
    static __thread void *volatile in_storage __attribute__((used));
    in_storage = malloc(2001);
    *(void **)map_anonymous(PAGE, MAP_PRIVATE) = malloc(2002);
    struct epoll_event event = {EPOLLIN, {.ptr = malloc(2003)}};
    int ends[2];
    MUST(pipe(ends) == 0 && epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event) == 0);
    explicit_bzero(&event, sizeof event);
    MUST(sem_init(&is_holding, 0, 0) == 0);
    start_thread(hold_for_ever, NULL);
    await(&is_holding);
    void *list = malloc(2004);
    for (volatile int i = 0; i < 1000; i++) list = pointing_to(list, 40);
    roots[5] = list;
    void *volatile on_stack = malloc(2005);
    exit(!on_stack);
}

static const struct snapshot_path *path_to(size_t bytes, enum snapshot_root root) {
    size_t count, site = report_site(LEAK_REACHABLE, bytes) - REPORTED(site, SECTION_SITES);
    const struct snapshot_path *paths = report_section(SECTION_PATHS, &count);
    while (count-- && paths->site != site) paths++;
    assert_int_equal(paths->site, site);
    assert_int_equal(paths->root, root);
    return paths;
}

static void check_paths(const struct outcome *outcome) {
    nothing_is_lost(outcome);
    assert_int_equal(path_to(2001, ROOT_THREAD_LOCAL)->thread, PROCESS->pid);
    path_to(2002, ROOT_MAPPING);
    path_to(2003, ROOT_KERNEL);
    assert_true(report_module_of(path_to(2005, ROOT_STACK)->frame)->flags & MODULE_IS_PROGRAM);
    const struct snapshot_path *path = path_to(2004, ROOT_GLOBAL);
    const struct snapshot_step *steps = REPORTED(step, SECTION_STEPS) + path->first_step;
    Dl_info program;
    MUST(dladdr((void *)roots, &program));
    assert_int_equal(path->offset, (char *)&roots[5] - (char *)program.dli_fbase);
    assert_int_equal(path->step_count, 2);
    assert_int_equal(steps[0].blocks, 1000);
    assert_int_equal(steps[0].pointer_offset, 8);
    assert_int_equal(steps[1].bytes, 2004);
}

NOINLINE static void queue_a_signal_and_a_message(int queue) {
    sigset_t held;
    MUST(sigemptyset(&held) == 0 && sigaddset(&held, SIGRTMIN) == 0);
    MUST(sigprocmask(SIG_BLOCK, &held, NULL) == 0);
    MUST(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_ptr = malloc(3001)}) == 0);
    void *message = malloc(3002);
    MUST(mq_send(queue, (char *)&message, sizeof message, 0) == 0);
}

static void queued_values_are_roots(void) {
    char name[32];
    snprintf(name, sizeof name, "/tenure-test-%d", getpid());
    int queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, NULL);
    skip_unless(queue >= 0 && mq_unlink(name) == 0);
    queue_a_signal_and_a_message(queue);
    scrub();
}

static void check_queued(const struct outcome *outcome) {
    nothing_is_lost(outcome);
    path_to(3001, ROOT_KERNEL);
    path_to(3002, ROOT_KERNEL);
}

static void unreadable_pages_are_passed_over(void) {
    void **block = aligned_alloc(PAGE, 3 * PAGE);
    block[2 * PAGE / sizeof *block] = malloc(10);
    MUST(mprotect(roots[0] = block, PAGE, PROT_NONE) == 0);
}

NOINLINE static uintptr_t hidden_block(void) { return hide(malloc(777)); }

static void check_collect_names_a_hidden_pointer(void) {
    volatile uintptr_t hidden = hidden_block();
    roots[0] = malloc(778);
    scrub();
    for (int i = 0; i < 1000; i++) free(touched(1000));
    free(reveal(hidden));
    free(roots[0]);
}

static void check_hidden(const struct outcome *outcome) {
    report_read_after(outcome);
    assert_true(PROCESS->checks > 0 && !PROCESS->failed_checks);
    assert_amount(TOTALS->hidden, 777, 1);
    size_t count, named = 0;
    const struct snapshot_site *sites = report_section(SECTION_SITES, &count);
    while (count--) named += sites[count].hidden.bytes == 777 && sites[count].frame;
    assert_int_equal(named, 1);
}

static void sampling_keeps_totals_exact(void) {
    for (int i = 0; i < 200000; i++) touched(100);
}

static void check_sampled(const struct outcome *outcome) {
    assert_lost(outcome, 200000 * 100, 200000);
    size_t count, estimate = 0;
    const struct snapshot_site *sites = report_section(SECTION_SITES, &count);
    while (count--) estimate += sites[count].kinds[LEAK_DEFINITE].bytes;
    /* About 4,900 samples, so this is seven standard deviations. */
    assert_in_range(estimate, 18000000, 22000000);
}

static const struct scenario scenarios[] = {
    SCENARIO(the_four_kinds, AUDIT, .check = check_four_kinds),
    SCENARIO(a_cycle_is_blamed_on_its_oldest_block, AUDIT, .check = check_cycle),
    SCENARIO(a_length_may_come_before_the_data, AUDIT, .check = nothing_is_lost),
    SCENARIO(dead_frames_hide_nothing, AUDIT, .check = one_block_is_lost),
    SCENARIO(dead_threads_hide_nothing, AUDIT, .check = one_block_is_lost),
    SCENARIO(guardless_threads_hide_nothing, AUDIT, .check = one_block_is_lost),
    SCENARIO(a_stack_that_was_lent_holds_roots_again, AUDIT, .check = nothing_is_lost),
    SCENARIO(an_unjoined_thread_keeps_its_result, AUDIT, .check = nothing_is_lost),
    SCENARIO(recycled_memory_hides_nothing, AUDIT ":verify=0", .check = check_recycled),
    SCENARIO(a_dangling_pointer_hides_nothing, AUDIT, .check = one_block_is_lost),
    SCENARIO(roots_of_every_kind, AUDIT, .check = check_paths),
    SCENARIO(queued_values_are_roots, AUDIT, .check = check_queued),
    SCENARIO(unreadable_pages_are_passed_over, AUDIT, .check = nothing_is_lost),
    SCENARIO(check_collect_names_a_hidden_pointer, AUDIT ":check_collect=1", .check = check_hidden),
    SCENARIO(sampling_keeps_totals_exact, AUDIT ":sample=4K", .check = check_sampled),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

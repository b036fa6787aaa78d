/* Stacks of every shape. Under verify=1 the library aborts if a shortcut gives any other answer
 * than libunwind's. */
#include <alloca.h>
#include <dlfcn.h>
#include <malloc.h>
#include <ucontext.h>

#include "report.h"
#include "shapes.h"

static void *volatile sink;

static void wander(unsigned *seed, int depth);

/* The first two have frames of one size, so different callers keep coming to the same depth. */
NOINLINE static void by_left(unsigned *seed, int depth) {
    wander(seed, depth);
    sink = NULL;
}

NOINLINE static void by_right(unsigned *seed, int depth) {
    wander(seed, depth);
    sink = NULL;
}

NOINLINE static void by_frame_pointer(unsigned *seed, int depth) {
    sink = alloca(16 + rand_r(seed) % 4 * 16);
    wander(seed, depth);
    sink = NULL;
}

NOINLINE static void by_realigning(unsigned *seed, int depth) {
    _Alignas(256) char aligned[64];
    sink = aligned;
    sink = alloca(16 + rand_r(seed) % 2 * 16);
    wander(seed, depth);
    sink = NULL;
}

NOINLINE static void wander(unsigned *seed, int depth) {
    static void (*const ways[])(unsigned *, int) = {by_left,  by_right,         by_left,
                                                    by_right, by_frame_pointer, by_frame_pointer};
    if (rand_r(seed) % 3 == 0) free(malloc(10));
    for (int call = 0; depth && call < 2; call++)
        (rand_r(seed) % 200 ? ways[rand_r(seed) % COUNT(ways)] : by_realigning)(seed, depth - 1);
}

static void *wander_from(void *first_seed) {
    wander(&(unsigned){(uintptr_t)first_seed}, 13);
    return NULL;
}

static void random_calls_in_two_threads(void) {
    pthread_t other = start_thread(wander_from, (void *)1);
    wander_from((void *)2);
    join(other);
}

NOINLINE static void descend(int depth, size_t size) {
    if (depth) descend(depth - 1, size);
    if (depth % 100 == 0) sink = malloc(size + depth);
    sink = NULL;
}

static void deep_stacks(void) { descend(1050, 5000); }

static void check_deep(const struct outcome *outcome) {
    report_read_after(outcome);
    size_t shallowest = report_depth(report_site(LEAK_DEFINITE, 6000)->frame);
    assert_int_equal(report_depth(report_site(LEAK_DEFINITE, 5600)->frame), shallowest + 400);
    /* The six deepest are cut to the same frames. */
    assert_int_equal(report_depth(report_site(LEAK_DEFINITE, 6 * 5000 + 1500)->frame), 64 + 1);
}

static void allocate_in_handler(int number) {
    (void)number;
    descend(0, 3001);
}

static void allocate_in_coroutine(void) {
    wander_from((void *)3);
    descend(0, 3002);
}

static void handlers_and_coroutines(void) {
    descend(0, 3000);
    MUST(signal(SIGUSR1, allocate_in_handler) != SIG_ERR && raise(SIGUSR1) == 0);
    static ucontext_t home, away;
    MUST(getcontext(&away) == 0);
    away.uc_stack = (stack_t){.ss_sp = map_anonymous(MB, MAP_PRIVATE), .ss_size = MB};
    away.uc_link = &home;
    makecontext(&away, allocate_in_coroutine, 0);
    MUST(swapcontext(&home, &away) == 0 && munmap(away.uc_stack.ss_sp, MB) == 0);
    wander_from((void *)4);
}

static void check_handlers(const struct outcome *outcome) {
    report_read_after(outcome);
    size_t direct = report_depth(report_site(LEAK_DEFINITE, 3000)->frame);
    assert_true(report_depth(report_site(LEAK_DEFINITE, 3001)->frame) > direct + 2);
    assert_in_range(report_depth(report_site(LEAK_DEFINITE, 3002)->frame), 2, 3);
}

static size_t shape_bytes;

static void wander_and_lose(void) {
    wander(&(unsigned){5}, 3);
    descend(0, shape_bytes);
}

static void through_register_frame(void) {
    register_frame(wander_and_lose);
    sink = NULL;
}

static void unusual_frames(void) {
    for (volatile int i = 0; i < COUNT(shapes); i++) {
        shape_bytes = 3000 + i;
        shapes[i](wander_and_lose);
        shape_bytes = 4000 + i;
        shapes[i](through_register_frame);
    }
}

static void check_unusual(const struct outcome *outcome) {
    report_read_after(outcome);
    size_t depths[COUNT(shapes)];
    for (int i = 0; i < COUNT(shapes); i++) {
        depths[i] = report_depth(report_site(LEAK_DEFINITE, 3000 + i)->frame);
        assert_int_equal(report_depth(report_site(LEAK_DEFINITE, 4000 + i)->frame), depths[i] + 2);
    }
    assert_int_equal(depths[1], depths[0]);
    assert_int_equal(depths[2], depths[0]);
    assert_true(depths[3] > depths[0]);
    assert_in_range(depths[4], depths[0] + 2, depths[0] + 3);
    assert_in_range(depths[5], 2, 3);
}

/* Enough repeats to leave shortcuts, at each of the offsets that realigning rounds away. The other
 * shapes are generated code, whose address may change. */
enum { REPEATS = 70, OFFSETS = 4, FIXED_SHAPES = 4, FIRST_BYTES = 100 };

static void lose_many(void) {
    for (volatile int i = 0; i < REPEATS; i++) sink = malloc(shape_bytes);
    sink = NULL;
}

static void save_register_and_lose_many(void) {
    lose_many();
    __asm__ volatile("" : : : "rbx", "memory");
}

NOINLINE static void from_left(shape *frame, void (*callee)(void)) {
    frame(callee);
    sink = NULL;
}

NOINLINE static void from_right(shape *frame, void (*callee)(void)) {
    frame(callee);
    shape_sink = NULL;
}

/* Leaves the return address of the last caller in place, in the part that it never writes. */
NOINLINE static void from_further(shape *frame, void (*callee)(void)) {
    char unwritten[16];
    sink = unwritten;
    frame(callee);
    sink = NULL;
}

static void (*const callers[])(shape *, void (*)(void)) = {from_left, from_right, from_further};
static void (*const losers[])(void) = {lose_many, save_register_and_lose_many};

NOINLINE static void call_each_way(size_t offset) {
    sink = alloca(offset);
    shape_bytes = FIRST_BYTES;
    for (volatile int i = 0; i < FIXED_SHAPES; i++)
        for (volatile int j = 0; j < COUNT(losers); j++)
            for (volatile int k = 0; k < COUNT(callers); k++, shape_bytes++)
                callers[k](shapes[i], losers[j]);
}

static void callers_above_unusual_frames(void) {
    for (volatile size_t i = 1; i <= OFFSETS; i++) call_each_way(16 * i);
}

/* A shortcut does not reach from one stack to another. */
static void callers_above_a_handler_on_their_stack(void) {
    free(sink = malloc(1)); /* which gives the thread a signal stack */
    MUST(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    callers_above_unusual_frames();
}

static void check_callers(const struct outcome *outcome) {
    report_read_after(outcome);
    const size_t blocks = (size_t)REPEATS * OFFSETS;
    for (int way = 0; way < FIXED_SHAPES * COUNT(losers) * COUNT(callers); way++) {
        const struct snapshot_site *site = report_site(LEAK_DEFINITE, blocks * (FIRST_BYTES + way));
        assert_int_equal(site->kinds[LEAK_DEFINITE].blocks, blocks);
    }
}

/* The two libraries are likely to be loaded at one address, with different frames at one place. */
static void unloaded_libraries(void) {
    for (int round = 0; round < 4; round++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/tests/audit/frame_%s.so", getenv("TEST_BUILD"),
                 round % 2 ? "8000" : "4000");
        void *library = dlopen(path, RTLD_NOW);
        MUST(library);
        ((void (*)(void))dlsym(library, "lose_block"))();
        MUST(dlclose(library) == 0);
    }
}

static void check_unloaded(const struct outcome *outcome) {
    report_read_after(outcome);
    for (int size = 4000; size <= 8000; size += 4000) {
        const struct snapshot_module *module =
            report_module_of(report_site(LEAK_DEFINITE, 2 * size)->frame);
        assert_matches(report_string(module->path), size == 4000 ? "/.*_4000.so" : "/.*_8000.so");
        assert_matches(report_string(module->build_id), "[0-9a-f]{40}");
        assert_int_equal(module->flags, MODULE_WAS_UNLOADED);
    }
}

/* No origin tells these modes of the unloading. */
static void unloaded_libraries_when_sampled(void) {
    unloaded_libraries();
    report_inspect_self();
    assert_matches(report_string(report_module_of(report_site(LEAK_REACHABLE, 8000)->frame)->path),
                   "/.*_4000.so");
    assert_matches(report_string(report_module_of(report_site(LEAK_REACHABLE, 16000)->frame)->path),
                   "/.*_8000.so");
}

static void each_allocator(void) {
    sink = calloc(1, 3001);
    sink = realloc(malloc(10), 3002);
    sink = aligned_alloc(64, 3008);
    sink = realloc(realloc(malloc(MB), 9 * MB), 8 * MB + 1);
    assert_int_equal(malloc_usable_size(sink), 8 * MB + 1);
    sink = NULL;
}

static void check_allocators(const struct outcome *outcome) {
    report_read_after(outcome);
    const size_t sizes[] = {3001, 3002, 3008, 8 * MB + 1};
    const uint32_t allocators[] = {BY_CALLOC, BY_REALLOC, BY_MEMALIGN, BY_REALLOC};
    for (int i = 0; i < COUNT(sizes); i++) {
        const struct snapshot_site *site = report_site(LEAK_DEFINITE, sizes[i]);
        assert_int_equal(site->allocator, allocators[i]);
        assert_true(report_module_of(site->frame)->flags & MODULE_IS_PROGRAM);
    }
}

static void real_programs(void) {
    // NOLINTNEXTLINE(cert-env33-c): the commands are the test's own.
    assert_int_equal(
        system("bash -c 'f() { (($1)) && f $(($1 - 1)); }; f 20; true' && "
               "perl -e 'use POSIX; my @a = sort { $a <=> $b } map { [$_] } 1 .. 100'"),
        0);
}

static const struct scenario scenarios[] = {
    SCENARIO(random_calls_in_two_threads, AUDIT),
    SCENARIO(deep_stacks, AUDIT, .check = check_deep),
    SCENARIO(handlers_and_coroutines, AUDIT, .check = check_handlers),
    SCENARIO(unusual_frames, AUDIT, .check = check_unusual),
    SCENARIO(callers_above_unusual_frames, AUDIT, .check = check_callers),
    SCENARIO(callers_above_a_handler_on_their_stack, AUDIT, .check = check_callers),
    SCENARIO(unloaded_libraries, AUDIT, .check = check_unloaded),
    SCENARIO(unloaded_libraries_when_sampled, MANUAL ":sample=1K"),
    SCENARIO(each_allocator, AUDIT, .check = check_allocators),
    SCENARIO(real_programs, AUDIT),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}

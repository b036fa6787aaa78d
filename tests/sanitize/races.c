/* The library's concurrent parts, for ThreadSanitizer, in the mode that TENURE_OPTIONS names.
 *
 * The sanitizer has a malloc of its own and cannot follow a stop by signal, so this program is
 * linked with src/ alone, and its threads stop at a barrier. Between stops they race with each
 * other and with the sweep. */
#include "gc/mark_phase.h"
#include "gc/sweep.h"
#include "heap/cache.h"
#include "heap/heap.h"
#include "os/process.h"
#include "os/side_stack.h"
#include "runtime/ending.h"
#include "runtime/runtime.h"
#include "world/pause.h"

#include "../support/common.h"
#include "../support/wrap.h"

enum { THREADS = 3, MARKERS = 3, ROUNDS = 12, STEPS = 4000, PLACES = 4096 };

/* Each thread frees what any other has left here. These are the only roots. */
static _Alignas(CPU_FILTER_STEP) void *places[PLACES];
static pthread_barrier_t barrier;

static struct helper {
    pthread_t thread;
    int (*work)(void *);
    void *argument;
} helpers[MARKERS];
static size_t helpers_started;

static void *run_helper(void *argument) {
    const struct helper *helper = argument;
    helper->work(helper->argument);
    return NULL;
}

WRAPPER(bool, os_helper_start, size_t number, int (*work)(void *), void *argument) {
    helpers[number] = (struct helper){.work = work, .argument = argument};
    helpers[number].thread = start_thread(run_helper, &helpers[number]);
    helpers_started++;
    return true;
}

WRAPPER(void, os_helper_join, size_t number) { join(helpers[number].thread); }

WRAPPER(uintptr_t, os_try, void (*work)(void *), void *argument) {
    work(argument);
    return 0;
}

/* With these two left out, the library never stops the world itself. */
WRAPPER(void, pause_enable, void) {}
WRAPPER(void, ending_start, void) {}

/* A block starts with its size, and ends with the low byte of that. */
static void *labelled(unsigned char *block, size_t size) {
    MUST(block);
    memcpy(block, &size, sizeof size);
    block[size - 1] = (unsigned char)size;
    return block;
}

static void check_label(unsigned char *block) {
    size_t size;
    memcpy(&size, block, sizeof size);
    MUST(size <= mode_usable_size(runtime_mode(), block) && block[size - 1] == (unsigned char)size);
    MUST(!runtime_collects() || tenure_generation(block) >= 0);
}

static size_t random_size(unsigned *seed) {
    int kind = rand_r(seed) % 500;
    return 16 + (size_t)rand_r(seed) % (kind == 0 ? 600 * KB : kind < 20 ? 20 * KB : 500);
}

static void step(unsigned *seed) {
    size_t size = random_size(seed);
    int choice = rand_r(seed) % 1000;
    void *block = choice % 8 ? runtime_mode()->allocate(size, BY_MALLOC)
                             : mode_allocate(runtime_mode(), size, 64, BY_CALLOC);
    block = __atomic_exchange_n(&places[rand_r(seed) % PLACES], labelled(block, size),
                                __ATOMIC_ACQ_REL);
    if (choice == 0) heap_trim(0);
    if (choice == 1) MUST(statistics().reserved_bytes > 0);
    if (!block) return;
    check_label(block);
    size = random_size(seed);
    if (choice % 5 == 0) block = labelled(runtime_mode()->reallocate(block, size), size);
    if (choice % 3 || !runtime_collects()) runtime_mode()->release(block);
}

static void *visit_briefly(void *seed) {
    for (int i = 0; i < STEPS / 10; i++) step(seed);
    return NULL;
}

static void *work(void *argument) {
    unsigned seed = (unsigned)(uintptr_t)argument;
    for (int round = 0; round < ROUNDS; round++) {
        join(start_thread(visit_briefly, &seed));
        for (int i = 0; i < STEPS; i++) step(&seed);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        sweep_shard(thread_cache->shard, SIZE_MAX, 8);
    }
    return NULL;
}

/* Now and then nothing is marked, as when a replica has died, and the sweep promotes every block.
 */
static void mark_from_places(unsigned round) {
    generations_condemn(round % GENERATION_COUNT);
    if (round % 4 == 3) {
        generations_reprieve();
        sweep_begin_by_map(NULL, false, GARBAGE_SPARED);
        return;
    }
    mark_begin(0, false);
    mark_range((uintptr_t)places, (uintptr_t)(places + PLACES));
    mark_finish();
    sweep_begin(GARBAGE_RECLAIMED);
}

static void sweep_alongside(void) {
    for (bool is_done = false; !is_done; sched_yield()) {
        lock_acquire(&sweep_lock);
        is_done = sweep_some(SIZE_MAX, 1);
        lock_release(&sweep_lock);
    }
}

int main(void) {
    pthread_t threads[THREADS];
    runtime_mode();
    process_options.markers = MARKERS;
    MUST(mark_prepare() && pthread_barrier_init(&barrier, NULL, THREADS + 1) == 0);
    for (uintptr_t i = 0; i < THREADS; i++) threads[i] = start_thread(work, (void *)(i + 1));
    for (unsigned round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&barrier);
        heap_verify();
        if (runtime_collects()) mark_from_places(round);
        pthread_barrier_wait(&barrier);
        if (runtime_collects()) sweep_alongside();
    }
    for (int i = 0; i < THREADS; i++) join(threads[i]);
    for (int i = 0; i < PLACES; i++)
        if (places[i]) check_label(places[i]);
    MUST(!runtime_collects() || (helpers_started && swept.small_bytes && swept.large_bytes));
    return 0;
}

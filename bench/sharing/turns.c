#include "turns.h"

#include <sched.h>
#include <semaphore.h>

#include "../common.h"
#include "lines.h"

/* Turns vary in length, so that threads do not fall into step. */
enum { LONGEST_TURN = 7, NANOSECONDS_PER_CALL = 100, START_NANOSECONDS = 1000000000 };

static sem_t batons[MAX_THREADS];
static void (*thread_work)(size_t thread);
static size_t thread_count = 1, counted_calls, calls, left_in_turn = 1;
static uint64_t turn_random;
static _Thread_local size_t self;

bool turns_continue(void) { return calls < 2 * counted_calls; }

uint64_t turns_nanoseconds(void) {
    return START_NANOSECONDS + calls * NANOSECONDS_PER_CALL / thread_count;
}

static void await_baton(void) {
    while (sem_wait(&batons[self]) != 0) continue;
}

static void pass_baton(void) { sem_post(&batons[(self + 1) % thread_count]); }

/* Once the count is over, each thread keeps the baton until it has finished. */
void turns_yield(void) {
    if (!turns_continue()) return;
    left_in_turn = random_between(&turn_random, 1, LONGEST_TURN);
    pass_baton();
    await_baton();
}

static void begin_call(void) {
    if (!left_in_turn) turns_yield();
    if (!turns_continue()) return;
    left_in_turn--;
    lines_counting = calls++ >= counted_calls;
    lines_user = UINT64_C(1) << self;
}

void *turns_malloc(size_t size) {
    begin_call();
    void *block = malloc(size);
    lines_user = 0;
    return checked(block);
}

void turns_free(void *block) {
    begin_call();
    free(block);
    lines_user = 0;
}

static void *take_turns(void *baton) {
    self = (sem_t *)baton - batons;
    await_baton();
    thread_work(self);
    pass_baton();
    return NULL;
}

/* Only for speed: the baton passes faster within a core. */
static void stay_on_this_core(void) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

void turns_run(void (*work)(size_t thread), size_t threads, size_t calls_each) {
    pthread_t started[MAX_THREADS];
    thread_work = work;
    thread_count = threads;
    counted_calls = threads * calls_each;
    stay_on_this_core();
    for (size_t i = 0; i < threads; i++) {
        sem_init(&batons[i], 0, 0);
        started[i] = thread_start(take_turns, &batons[i]);
    }
    sem_post(&batons[0]);
    for (size_t i = 0; i < threads; i++) pthread_join(started[i], NULL);
}

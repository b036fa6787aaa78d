#include "gc/finalizers.h"

#include <errno.h>
#include <limits.h>

#include "gc/handles.h"
#include "gc/mark.h"
#include "os/clock.h"

/* Waiters are woken when the queue empties. If it keeps refilling they look for themselves. */
#define WAIT_RECHECK (10 * MILLISECOND)

static uint32_t first_queued, last_queued;
static uint32_t queued, started, finished; /* running counts, which may wrap round */
static uint32_t waiters, forks;
static void (*wake_runner)(void);

int finalizer_set(uintptr_t object, void (*finalize)(void *object)) {
    lock_acquire(&objects_lock);
    struct noted_block block = note_look_up(object, finalize != NULL);
    int error = object && block.start == object ? 0 : EINVAL;
    if (!error && (finalize || (block.note && *block.note & NOTE_WATCHED))) {
        uint32_t number = watch_ensure(block);
        if (number) {
            watch_at(number)->finalize = finalize;
            watch_review(number);
        } else {
            error = ENOMEM;
        }
    }
    lock_release(&objects_lock);
    return error;
}

void finalizers_note_freed(uint32_t *note) {
    if (!(LOAD(*note) & NOTE_WATCHED)) {
        STORE(*note, 0);
        return;
    }
    lock_acquire(&objects_lock);
    if (*note & NOTE_WATCHED) {
        struct watch *watch = watch_at(*note & NOTE_NUMBER);
        handles_clear_weak(watch);
        watch->finalize = NULL;
        watch->head.target = 0;
        watch_review(*note & NOTE_NUMBER);
    }
    STORE(*note, 0);
    lock_release(&objects_lock);
}

static void mark_if_queued(uint32_t number) {
    if (watch_at(number)->is_queued) mark_reference(watch_at(number)->head.target);
}

/* Not along the queue, of which a young collection needs only the young part. */
void finalizers_mark_queue(void) {
    if (first_queued) records_visit(&watches, mark_if_queued);
}

static void judge(uint32_t number) {
    struct watch *watch = watch_at(number);
    if (!state_is_stale(generation_state_at(watch->head.target))) return;
    handles_clear_weak(watch);
    if (watch->finalize) {
        watch->is_queued = true;
        watch->head.next = 0;
        *(first_queued ? &watch_at(last_queued)->head.next : &first_queued) = number;
        last_queued = number;
        STORE(queued, queued + 1);
    }
    watch_review(number);
}

/* All are judged before any is marked, so that the members of a dead cycle are all finalized. */
void finalizers_find_dead(void) {
    uint32_t queued_before = queued;
    records_visit(&watches, judge);
    if (queued != queued_before) finalizers_mark_queue();
    records_age(&watches);
}

void finalizers_on_work(void (*wake)(void)) { STORE(wake_runner, wake); }

bool finalizers_are_due(void) {
    return LOAD(queued) != __atomic_load_n(&finished, __ATOMIC_ACQUIRE);
}

void finalizers_announce(void) {
    void (*wake)(void) = LOAD(wake_runner);
    if (wake && finalizers_are_due()) wake();
}

bool finalizers_run_one(void) {
    void (*finalize)(void *object) = NULL;
    void *volatile object = NULL; /* on this stack, it is alive and pinned until the call is over */
    lock_acquire(&objects_lock);
    uint32_t number = first_queued;
    if (number) {
        struct watch *watch = watch_at(number);
        first_queued = watch->head.next;
        object = (void *)watch->head.target;
        finalize = watch->finalize;
        watch->finalize = NULL;
        watch->is_queued = false;
        watch_review(number);
        started++;
    }
    lock_release(&objects_lock);
    if (!number) return false;
    uint32_t forks_before = forks;
    if (finalize) finalize(object);
    object = NULL;
    if (forks != forks_before) return true; /* The counts belong to the child's own runner. */
    __atomic_store_n(&finished, started, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&waiters, __ATOMIC_SEQ_CST) && !LOAD(first_queued))
        os_wake(&finished, INT_MAX);
    return true;
}

void finalizers_wait(void) {
    uint32_t goal = LOAD(queued);
    __atomic_add_fetch(&waiters, 1, __ATOMIC_SEQ_CST);
    for (uint32_t done;
         (int32_t)(goal - (done = __atomic_load_n(&finished, __ATOMIC_SEQ_CST))) > 0;)
        os_wait(&finished, done, WAIT_RECHECK);
    __atomic_sub_fetch(&waiters, 1, __ATOMIC_RELAXED);
}

void finalizers_after_fork(void) {
    finished = started;
    waiters = 0;
    forks++;
}

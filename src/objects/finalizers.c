#include "objects/finalizers.h"

#include <errno.h>
#include <limits.h>

#include "gc/mark_phase.h"
#include "objects/handles.h"
#include "os/clock.h"

/* Waiters are woken when the queue empties. If it keeps refilling they look for themselves. */
#define WAIT_RECHECK (10 * MILLISECOND)

static uint32_t first_queued, last_queued;
static uint32_t queued, started; /* running counts, which may wrap round */
static uint32_t progress;        /* waiters sleep on this */
static PER_PROCESS uint32_t waiters;
static PER_PROCESS const void
    *runner; /* the thread that is in the finalizer started last, if any */

int finalizer_set(uintptr_t object, void (*finalize)(void *object)) {
    lock_acquire(&objects_lock);
    struct block block = annotate_find(object, finalize != NULL);
    int error = object && block.start == object ? 0 : EINVAL;
    const uint32_t *annotation = block_annotation(block);
    if (!error && (finalize || (annotation && *annotation & ANNOTATION_WATCHED))) {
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

void finalizers_note_freed(uint32_t *annotation) {
    if (!(LOAD(*annotation) & ANNOTATION_WATCHED)) {
        STORE(*annotation, 0);
        return;
    }
    lock_acquire(&objects_lock);
    if (*annotation & ANNOTATION_WATCHED) {
        struct watch *watch = watch_at(*annotation & ANNOTATION_NUMBER);
        handles_clear_weak(watch);
        watch->finalize = NULL;
        watch->head.target = 0;
        watch_review(*annotation & ANNOTATION_NUMBER);
    }
    STORE(*annotation, 0);
    lock_release(&objects_lock);
}

static void visit_if_queued(uint32_t number, void *visitor) {
    if (watch_at(number)->is_queued)
        ((struct root_visitor *)visitor)->reference(watch_at(number)->head.target, false);
}

/* Not along the queue, of which a young collection needs only the young part. */
void finalizers_visit_roots(struct root_visitor *visitor) {
    if (first_queued) pool_visit(&watches, visitor->generation, visit_if_queued, visitor);
}

static void judge(uint32_t number, UNUSED void *unused) {
    struct watch *watch = watch_at(number);
    if (!state_is_stale(block_state(block_holding(watch->head.target)))) return;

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
    pool_visit(&watches, generations.collected, judge, NULL);
    if (queued != queued_before)
        finalizers_visit_roots(&(struct root_visitor){.reference = mark_reference,
                                                      .generation = generations.collected});
    pool_age(&watches);
}

static uint32_t finished(void) {
    lock_acquire(&objects_lock);
    uint32_t count = started - (__atomic_load_n(&runner, __ATOMIC_SEQ_CST) != NULL);
    lock_release(&objects_lock);
    return count;
}

bool finalizers_are_due(void) { return LOAD(queued) != finished(); }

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
        STORE(runner, &os_thread);
    }
    lock_release(&objects_lock);
    if (!number) return false;
    if (finalize) finalize(object);
    object = NULL;
    /* If the finalizer forked, the child has a runner of its own. */
    const void *self = &os_thread;
    __atomic_compare_exchange_n(&runner, &self, NULL, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
    if (__atomic_load_n(&waiters, __ATOMIC_SEQ_CST) && !LOAD(first_queued)) {
        __atomic_add_fetch(&progress, 1, __ATOMIC_SEQ_CST);
        os_wake(&progress, INT_MAX);
    }
    return true;
}

void finalizers_wait(void) {
    uint32_t goal = LOAD(queued);
    __atomic_add_fetch(&waiters, 1, __ATOMIC_SEQ_CST);
    for (;;) {
        uint32_t seen = __atomic_load_n(&progress, __ATOMIC_SEQ_CST);
        if ((int32_t)(goal - finished()) <= 0) break;
        os_wait(&progress, seen, WAIT_RECHECK);
    }
    __atomic_sub_fetch(&waiters, 1, __ATOMIC_RELAXED);
}

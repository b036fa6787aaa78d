#include "world/pause.h"

#include <errno.h>

#include "os/area.h"
#include "os/filter.h"
#include "os/pages.h"
#include "os/proc.h"
#include "os/process.h"
#include "world/request.h"
#include "world/stop.h"

struct lock pause_lock;
static bool is_enabled;

/* A handler found the lock taken, so whoever releases it has the request served. */
static PER_PROCESS bool is_wanted;
/* Set while this thread serves one. It holds the lock, and is on the side stack. */
static THREAD_LOCAL const ucontext_t *interrupted;

/* Both files are opened at once: a process that goes on to call setuid or chroot could not later.
 */
static void open_files(void) {
    os_filter_look();
    os_pages_prepare();
    os_proc_release(false);
}

bool pause_prepare(void) {
    bool has_memory = os_identity_claim() && os_side_stacks_prepare(0) &&
                      os_area_grow(AREA_THREADS, 1) && os_area_grow(AREA_MAPPINGS, 1) &&
                      os_area_grow(AREA_FILE_TEXT, 64 * KIB);
    if (has_memory) open_files();
    return has_memory;
}

void pause_enable(void) { __atomic_store_n(&is_enabled, true, __ATOMIC_RELEASE); }
bool pause_is_enabled(void) { return __atomic_load_n(&is_enabled, __ATOMIC_ACQUIRE); }

/* A critical section, so that a handler of the program's that allocates does not come back for it.
 */
void pause_lock_acquire(void) {
    if (!interrupted) lock_acquire_stoppable(&pause_lock);
    os_critical_enter();
}

void pause_lock_release(void) {
    if (!interrupted) {
        lock_release_stoppable(&pause_lock);
        if (__atomic_exchange_n(&is_wanted, false, __ATOMIC_SEQ_CST)) request_remind();
    }
    os_critical_leave();
    if (!interrupted) os_side_stack_unmask();
}

static bool is_allowed(void) { return pause_is_enabled() && !LOAD(os_filter_bars_pauses); }

bool pause_is_possible(void) {
    if (is_allowed() && lock_acquire_if_free(&pause_lock)) {
        os_filter_look();
        pause_lock_release();
    }
    return is_allowed();
}

/* With the lock newly taken, which it releases if there is to be no pause. The look comes first,
 * since any other system call may be fatal. */
static bool admit(void) {
    if (is_allowed()) os_filter_look();
    enum os_identity identity = is_allowed() ? os_identity() : OS_BORROWER;
    if (identity == OS_FORKED) pause_adopt_process(); /* No fork handler has run. */
    if (identity != OS_BORROWER && is_allowed()) return true;
    pause_lock_release();
    return false;
}

/* A vfork child must not even wait: the lock's holder may be waiting for its parent. */
bool pause_begin(uint64_t patience) {
    if (!is_allowed()) return false;
    if (interrupted) {
        os_critical_enter();
        return true;
    }
    if (!lock_acquire_if_free(&pause_lock)) {
        if (!patience || os_identity() == OS_BORROWER ||
            !lock_acquire_within(&pause_lock, patience))
            return false;
        os_critical_enter();
    }
    return admit();
}

struct job {
    os_side_work *work;
    void *argument;
};

static const ucontext_t *job_caller;

static bool hold_others(bool holds) {
    if (holds) return !world_has_straggler() && !world_stop(job_caller, &(struct world){0});
    world_resume();
    return false;
}

static void run_job(const ucontext_t *caller, void *argument) {
    const struct job *job = argument;
    bool (*outer)(bool) = os_thread.hold_others;
    job_caller = caller;
    os_thread.hold_others = hold_others;
    job->work(caller, job->argument);
    os_thread.hold_others = outer;
}

void pause_run(os_side_work *work, void *argument) {
    ASSERT_LOCKED(&pause_lock);
    int program_errno = errno;
    if (interrupted)
        run_job(interrupted, &(struct job){work, argument});
    else
        os_side_stack_run(run_job, &(struct job){work, argument});
    if (!interrupted) os_proc_release(false);
    errno = program_errno;
}

bool pause_try(os_side_work *work, void *argument, uint64_t patience) {
    if (!pause_begin(patience)) return false;
    pause_run(work, argument);
    pause_lock_release();
    return true;
}

static void run_for_handler(UNUSED const ucontext_t *caller, void *argument) {
    const struct job *job = argument;
    job_caller = interrupted = job->argument;
    job->work(interrupted, NULL);
    interrupted = NULL;
}

/* It never waits: with the stop signal blocked it would hold up the lock's holder. */
void pause_try_in_handler(os_side_work *work, const ucontext_t *context) {
    if (!is_allowed()) return;
    if (os_thread.critical_depth) {
        request_remind();
        return;
    }
    __atomic_store_n(&is_wanted, true, __ATOMIC_SEQ_CST);
    if (!lock_acquire_if_free(&pause_lock)) return;
    STORE(is_wanted, false);
    if (!admit()) return;
    pause_run(run_for_handler, &(struct job){work, (void *)(uintptr_t)context});
    pause_lock_release();
}

void pause_adopt_process(void) {
    os_process_adopt();
    if (is_allowed()) open_files();
}

#include "world/pause.h"

#include <errno.h>

#include "os/area.h"
#include "os/pages.h"
#include "os/process.h"

struct lock pause_lock;
static bool is_enabled;

bool pause_prepare(void) {
    os_pages_prepare();
    return os_identity_claim() && os_side_stacks_prepare(0) && os_area_grow(AREA_THREADS, 1) &&
           os_area_grow(AREA_MAPPINGS, 1) && os_area_grow(AREA_FILE_TEXT, 64 * KIB);
}

void pause_enable(void) { __atomic_store_n(&is_enabled, true, __ATOMIC_RELEASE); }
bool pause_is_enabled(void) { return __atomic_load_n(&is_enabled, __ATOMIC_ACQUIRE); }

/* A critical section, so that a handler of the program's that allocates does not come back for it.
 */
void pause_lock_acquire(void) {
    lock_acquire_stoppable(&pause_lock);
    os_critical_enter();
}

void pause_lock_release(void) {
    lock_release_stoppable(&pause_lock);
    os_critical_leave();
    os_side_stack_unmask();
}

/* A vfork child must not even wait: the lock's holder may be waiting for its parent. */
bool pause_begin(uint64_t patience) {
    if (!pause_is_enabled() || os_identity() == OS_BORROWER) return false;
    if (!lock_acquire_within(&pause_lock, patience)) return false;
    os_critical_enter();
    if (os_identity() == OS_FORKED) pause_adopt_process(); /* No fork handler has run. */
    return true;
}

void pause_run(os_side_work *work, void *argument) {
    ASSERT_LOCKED(&pause_lock);
    int program_errno = errno;
    os_side_stack_run(work, argument);
    errno = program_errno;
}

bool pause_try(os_side_work *work, void *argument, uint64_t patience) {
    if (!pause_begin(patience)) return false;
    pause_run(work, argument);
    pause_lock_release();
    return true;
}

/* The page map is opened again at once: a child that goes on to call setuid could not do it later.
 */
void pause_adopt_process(void) {
    os_process_adopt();
    if (pause_is_enabled()) os_pages_prepare();
}

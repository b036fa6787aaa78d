#include "runtime/fork.h"

#include <sys/single_threaded.h>

#include "gc/sweep.h"
#include "heap/cache_registry.h"
#include "heap/heap.h"
#include "merge/idle.h"
#include "objects/layout.h"
#include "os/log.h"
#include "os/next.h"
#include "profile/counts.h"
#include "profile/modules.h"
#include "profile/store_file.h"
#include "runtime/ending.h"
#include "runtime/finalizer_thread.h"
#include "runtime/requests.h"
#include "runtime/runtime.h"
#include "world/pause.h"

/* fork takes this lock after the handlers have run, and its holder may be waiting for a stream
 * whose holder is allocating. So it must be taken before the heap's. It is recursive. */
void lock_stream_list(void) __asm__("_IO_list_lock");
void unlock_stream_list(void) __asm__("_IO_list_unlock");
void reset_stream_list_lock(void) __asm__("_IO_list_resetlock");

/* With one thread nothing needs locking. A signal handler that forks in the middle of malloc may
 * hold a lock already. */
static THREAD_LOCAL bool has_locked;
static THREAD_LOCAL struct range tally_copy;

/* Every lock but the pause's, in the order in which they may be taken. */
static void for_each_lock(void (*apply)(struct lock *)) {
    apply(&sweep_lock);
    apply(&objects_lock);
    apply(&sites_lock);
    heap_for_each_lock(apply);
}

static void before_fork(void) {
    space_note_fork();
    has_locked = !__libc_single_threaded && !os_thread.critical_depth;
    if (has_locked) {
        runtime_mode();
        lock_stream_list();
        pause_lock_acquire();
        for_each_lock(lock_acquire);
        counts_lock();
    }
    tally_copy = store_file_before_fork();
}

static void in_parent(void) {
    store_file_in_parent(tally_copy);
    if (!has_locked) return;
    counts_unlock();
    for_each_lock(lock_release);
    pause_lock_release();
    unlock_stream_list();
}

static void in_child(void) {
    store_file_in_child(tally_copy);
    pause_adopt_process();
    cache_registry_drop_others();
    if (has_locked) {
        counts_unlock();
        for_each_lock(lock_release);
        pause_lock_release();
        reset_stream_list_lock();
    }
    counts_adopt();
    /* A signal handler may have forked in the middle of malloc. */
    if (!runtime_stops_world() || os_thread.critical_depth) return;
    log_open_in_child();
    if (process_options.only_pid) requests_show_sign();
    merge_idle_resume();
    finalizer_thread_start_in_child();
    ending_keep_tally();
}

void fork_register_handlers(void) {
    static bool registered;
    if (!__atomic_exchange_n(&registered, true, __ATOMIC_RELAXED))
        NEXT(__register_atfork)(before_fork, in_parent, in_child, NULL);
}

#include "runtime/fork.h"

#include <sys/single_threaded.h>

#include "audit/modules.h"
#include "gc/collector.h"
#include "gc/finalizers.h"
#include "heap/cache_registry.h"
#include "heap/heap.h"
#include "heap/purge.h"
#include "runtime/next.h"
#include "runtime/runtime.h"

/* fork takes this lock after the handlers have run, and its holder may be waiting for a stream
 * whose holder is allocating. So it must be taken before the heap's. It is recursive. */
void lock_stream_list(void) __asm__("_IO_list_lock");
void unlock_stream_list(void) __asm__("_IO_list_unlock");
void reset_stream_list_lock(void) __asm__("_IO_list_resetlock");

/* With one thread nothing needs locking. A signal handler that forks in the middle of malloc may
 * hold a lock already. */
static THREAD_LOCAL bool has_locked;

static void before_fork(void) {
    space_note_fork();
    has_locked = !__libc_single_threaded && !os_thread.critical_depth;
    if (!has_locked) return;
    runtime_ensure_started();
    lock_stream_list();
    lock_acquire_stoppable(&collector_lock);
    lock_acquire(&objects_lock);
    lock_acquire(&sites_lock);
    heap_lock_all();
}

static void unlock(void) {
    heap_unlock_all();
    lock_release(&sites_lock);
    lock_release(&objects_lock);
    lock_release_stoppable(&collector_lock);
}

static void in_parent(void) {
    if (!has_locked) return;
    unlock();
    unlock_stream_list();
}

static void in_child(void) {
    purge_after_fork();
    cache_registry_after_fork();
    collector_after_fork();
    finalizers_after_fork();
    if (has_locked) {
        unlock();
        reset_stream_list_lock();
    }
    runtime_after_fork();
}

void fork_register_handlers(void) {
    static bool registered;
    if (!__atomic_exchange_n(&registered, true, __ATOMIC_RELAXED))
        NEXT(__register_atfork)(before_fork, in_parent, in_child, NULL);
}

#include "runtime/finalizer_thread.h"

#include <errno.h>
#include <pthread.h>

#include "gc/collection.h"
#include "objects/finalizers.h"
#include "os/clock.h"
#include "os/filter.h"
#include "os/proc.h"
#include "os/process.h"
#include "os/signals.h"
#include "world/pause.h"

#define TICK SECOND
/* Once the main thread has gone, this is how long the process may outlast its last one. */
#define QUICK_TICK (10 * MILLISECOND)

/* The program's exit handlers run here if this thread is the last. */
#define STACK_BYTES MIB

/* After this many it looks whether the program has ended. */
enum { FINALIZERS_PER_TURN = 4096 };

static PER_PROCESS struct lock lock; /* stoppable, since starting a thread allocates */
static PER_PROCESS bool is_running, main_is_exiting;
static PER_PROCESS uint32_t is_woken;
static PER_PROCESS int thread_id;
static PER_PROCESS const void *server; /* the thread's os_thread */
static os_signal_set program_mask;
static pthread_key_t main_key;
static bool has_main_key;

/* Safe in a signal handler. */
static void wake(void) {
    __atomic_store_n(&is_woken, true, __ATOMIC_SEQ_CST);
    os_wake(&is_woken, 1);
}

static void wake_if_due(void) {
    if (finalizers_are_due()) wake();
}

static void on_main_exit(UNUSED void *unused) {
    STORE(main_is_exiting, true);
    wake();
}

/* Returns whether any thread of the program's is left. */
static bool rest(void) {
    uint64_t start = os_now(), tick = LOAD(main_is_exiting) ? QUICK_TICK : TICK;
    for (uint64_t left = tick; left; left = excess_over(tick, os_now() - start)) {
        os_wait(&is_woken, false, left);
        if (__atomic_exchange_n(&is_woken, false, __ATOMIC_SEQ_CST)) break;
    }
    pause_lock_acquire();
    bool is_alone = os_proc_is_deserted(LOAD(main_is_exiting));
    os_proc_release(false);
    pause_lock_release();
    return !is_alone;
}

static void *serve(void *unused) {
    os_thread_set_name("tenure");
    STORE(thread_id, os_thread_id());
    STORE(server, &os_thread);
    do {
        size_t count = 0;
        for (; count < FINALIZERS_PER_TURN && finalizers_run_one(); count++)
            if (!finalizer_thread_is_this())
                return unused; /* The finalizer forked, and the child has a new thread. */
        if (count == FINALIZERS_PER_TURN) wake();
    } while (rest());
    /* The program's exit handlers run here next, and may need another. */
    STORE(server, NULL);
    STORE(is_running, false);
    STORE(thread_id, 0);
    os_signals_set_mask(program_mask);
    return unused;
}

static bool create_thread(size_t stack_bytes) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (stack_bytes) pthread_attr_setstacksize(&attributes, stack_bytes);
    int error = pthread_create(&thread, &attributes, serve, NULL);
    pthread_attr_destroy(&attributes);
    return !error;
}

static void start(void) {
    int program_errno = errno;
    STORE(collection_after_resuming, wake_if_due);
    if (!has_main_key) has_main_key = pthread_key_create(&main_key, on_main_exit) == 0;
    /* If the main thread cannot tell us that it is exiting, the usual tick finds out. */
    if (has_main_key && os_thread_id() == os_process_id()) pthread_setspecific(main_key, &main_key);
    program_mask = os_signals_block(~os_signal_bit(OS_STOP_SIGNAL));
    /* Thread-local storage comes out of the stack, and may not fit. */
    STORE(is_running, create_thread(STACK_BYTES) || create_thread(0));
    os_signals_set_mask(program_mask);
    errno = program_errno;
}

bool finalizer_thread_start(void) {
    if (LOAD(is_running)) return true;
    pause_is_possible(); /* It learns of a filter that no wrapper saw. */
    lock_acquire_stoppable(&lock);
    if (!LOAD(is_running) && os_filter_allows_threads()) start();
    lock_release_stoppable(&lock);
    return LOAD(is_running);
}

void finalizer_thread_start_in_child(void) {
    if (collection_after_resuming == wake_if_due) finalizer_thread_start();
}

int finalizer_thread_id(void) { return LOAD(thread_id); }

bool finalizer_thread_is_this(void) { return LOAD(server) == &os_thread; }

#include "runtime/service.h"

#include <errno.h>
#include <pthread.h>

#include "modes/audit.h"
#include "os/clock.h"
#include "os/proc.h"
#include "os/process.h"
#include "os/socket.h"
#include "world/pause.h"
#include "world/stop.h"

enum { MAX_JOBS = 4 };

#define TICK SECOND
/* Once the main thread has gone, this is how long the process may outlast its last one. */
#define QUICK_TICK (10 * MILLISECOND)

/* The program's exit handlers run here if this thread is the last. */
#define STACK_BYTES (256 * KIB)

/* A finalizer may be waiting for the thread that wants this one to leave. */
#define LEAVE_PATIENCE (2 * SECOND)
#define LEAVE_CHECK_INTERVAL (50 * MICROSECOND)

/* `departure` is one of these, or the ID of the thread that has agreed to leave. */
enum { STAYING = 0, ASKED_TO_LEAVE = -1 };

static PER_PROCESS struct lock lock; /* stoppable, since starting a thread allocates */
static PER_PROCESS service_job *jobs[MAX_JOBS];
static PER_PROCESS bool is_running, is_woken, main_is_exiting;
static PER_PROCESS int home_id; /* the process that last started the thread */
static PER_PROCESS int thread_id, departure;
static PER_PROCESS const void *server; /* the thread's os_thread */
static os_signal_set program_mask;
static pthread_key_t main_key;
static bool has_main_key;

static void on_main_exit(UNUSED void *unused) {
    STORE(main_is_exiting, true);
    service_wake();
}

/* A wake-up is the stop signal, which needs no descriptor. It is held back from the look at the
 * flag until the wait has begun. */
static void await(struct pollfd *watched) {
    os_signal_set mask = os_signals_block(os_signal_bit(OS_STOP_SIGNAL));
    struct timespec left = os_timespec(LOAD(main_is_exiting) ? QUICK_TICK : TICK);
    while (!__atomic_exchange_n(&is_woken, false, __ATOMIC_SEQ_CST) &&
           os_poll(watched, MAX_JOBS, &left, &mask) == -EINTR)
        continue;
    os_signals_set_mask(mask);
}

/* An idle thread is excused from stops, which would otherwise each have to wake it. Returns whether
 * any thread of the program's is left. */
static bool rest(struct pollfd *watched) {
    lock_acquire_stoppable(&pause_lock);
    world_excuse(thread_id);
    lock_release_stoppable(&pause_lock);
    await(watched);
    lock_acquire_stoppable(&pause_lock);
    world_excuse(0);
    bool is_alone = os_proc_is_deserted(LOAD(main_is_exiting));
    lock_release_stoppable(&pause_lock);
    return !is_alone;
}

static bool answer_request(int answer) {
    int asked = ASKED_TO_LEAVE;
    return __atomic_compare_exchange_n(&departure, &asked, answer, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static void *serve(void *unused) {
    os_thread_set_name("tenure");
    __atomic_store_n(&thread_id, os_thread_id(), __ATOMIC_SEQ_CST);
    STORE(server, &os_thread);
    struct pollfd watched[MAX_JOBS];
    do {
        if (answer_request(thread_id)) return unused;
        for (size_t index = 0; index < MAX_JOBS; index++) {
            service_job *job = __atomic_load_n(&jobs[index], __ATOMIC_ACQUIRE);
            watched[index] = (struct pollfd){job ? job() : -1, POLLIN, 0};
            if (!service_is_this_thread())
                return unused; /* The job forked, and the child has a new thread. */
        }
    } while (rest(watched));
    /* The program's exit handlers run here next, and may need another. */
    STORE(server, NULL);
    is_running = false;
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
    STORE(home_id, os_process_id());
    audit_mode_set_own(true);
    if (!has_main_key) has_main_key = pthread_key_create(&main_key, on_main_exit) == 0;
    /* If the main thread cannot tell us that it is exiting, the usual tick finds out. */
    if (has_main_key && os_thread_id() == os_process_id()) pthread_setspecific(main_key, &main_key);
    program_mask = os_signals_block(~os_signal_bit(OS_STOP_SIGNAL));
    /* Thread-local storage comes out of the stack, and may not fit. */
    is_running = create_thread(STACK_BYTES) || create_thread(0);
    os_signals_set_mask(program_mask);
    audit_mode_set_own(false);
    errno = program_errno;
}

bool service_add(service_job *job) {
    lock_acquire_stoppable(&lock);
    size_t index = 0;
    while (index < MAX_JOBS && jobs[index] && jobs[index] != job) index++;
    if (index < MAX_JOBS) __atomic_store_n(&jobs[index], job, __ATOMIC_RELEASE);
    if (is_running)
        service_wake();
    else
        start();
    bool is_served = is_running && index < MAX_JOBS;
    lock_release_stoppable(&lock);
    return is_served;
}

void service_wake(void) {
    __atomic_store_n(&is_woken, true, __ATOMIC_SEQ_CST);
    int id = __atomic_load_n(&thread_id, __ATOMIC_SEQ_CST);
    if (id) world_kick(id);
}

bool service_is_wanted(void) { return LOAD(jobs[0]) && LOAD(home_id) == os_process_id(); }

int service_thread_id(void) { return LOAD(thread_id); }

bool service_is_this_thread(void) { return LOAD(server) == &os_thread; }

static bool has_left(void) {
    int id = __atomic_load_n(&departure, __ATOMIC_SEQ_CST);
    return id != ASKED_TO_LEAVE && os_signal_send(os_process_id(), id, 0, NULL) == -ESRCH;
}

bool service_suspend(void) {
    /* A signal handler may have interrupted the holder of the lock. */
    if (service_is_this_thread() || !lock_acquire_within(&lock, LEAVE_PATIENCE)) return false;
    if (!is_running) return true;
    __atomic_store_n(&departure, ASKED_TO_LEAVE, __ATOMIC_SEQ_CST);
    service_wake();
    for (uint64_t start = os_now(); !has_left() && os_now() - start < LEAVE_PATIENCE;)
        os_wait(&(uint32_t){0}, 0, LEAVE_CHECK_INTERVAL);
    if (answer_request(STAYING)) return true;
    /* The kernel drops a thread's ID just before it stops counting it, under a lock that this
     * call takes. */
    os_signals_pending();
    STORE(thread_id, 0);
    STORE(server, NULL);
    is_running = false;
    return true;
}

bool service_resume(void) {
    STORE(departure, STAYING);
    if (!is_running) start();
    bool has_resumed = is_running;
    lock_release_stoppable(&lock);
    return has_resumed;
}

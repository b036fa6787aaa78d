/* Each thread is sent a ticket, its place in a table, by signal. Its handler claims the place,
 * leaves its registers there and sleeps until the round ends. A signal from an abandoned round
 * finds no place to claim. */
#include "world/stop.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/request.h"
#include "base/text.h"
#include "os/area.h"
#include "os/clock.h"
#include "os/proc.h"
#include "os/process.h"
#include "world/interruption.h"
#include "world/pause.h"
#include "world/request.h"

/* A thread that does not answer may be waiting for one that did. So after this long without
 * progress all are let go, and a new round starts with twice the patience. */
#define FIRST_PATIENCE (20 * MILLISECOND)
#define TIME_TO_GIVE_UP (2 * SECOND)
/* Nothing tells us that a thread has exited, so we look this often. */
#define EXIT_CHECK_INTERVAL (200 * MICROSECOND)

enum progress { ASKED, PARKING, PARKED, ABSENT, IO_WORKER, PROGRESS_COUNT };

static struct stopped_thread *threads;
static size_t thread_count;
static int process_id;
static PER_PROCESS bool main_has_exited;
static PER_PROCESS int straggler;         /* which did not answer in the last round */
static PER_PROCESS bool may_have_workers; /* of io_uring, which never take a signal */
static os_signal_set main_mask;
static struct os_signal_action libc_action;

static uint32_t round_number; /* parked threads sleep on this */
static uint32_t unanswered;   /* the stopping thread sleeps on these two */
static PER_PROCESS uint32_t in_handler;

static uint64_t claim_of(int id, enum progress progress) {
    return (uint64_t)id * PROGRESS_COUNT + progress;
}

static uint64_t current_claim(const struct stopped_thread *thread) {
    return __atomic_load_n(&thread->claim, __ATOMIC_ACQUIRE);
}
int world_thread_id(const struct stopped_thread *thread) {
    return (int)(current_claim(thread) / PROGRESS_COUNT);
}
static enum progress progress_of(const struct stopped_thread *thread) {
    return current_claim(thread) % PROGRESS_COUNT;
}

static bool answer(struct stopped_thread *thread, int id, enum progress progress) {
    uint64_t asked = claim_of(id, ASKED);
    return __atomic_compare_exchange_n(&thread->claim, &asked, claim_of(id, progress), false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

static void count_down(uint32_t *counter) {
    if (__atomic_sub_fetch(counter, 1, __ATOMIC_ACQ_REL) == 0) os_wake(counter, 1);
}

/* Sent as if by a timer, because execve discards such signals. Any other kind, arriving while its
 * thread is in execve, would kill the new program. */
static long send_ticket(int id, unsigned ticket) {
    siginfo_t info = {.si_signo = OS_STOP_SIGNAL, .si_code = SI_TIMER};
    info.si_value.sival_int = (int)ticket;
    return os_signal_send(process_id, id, OS_STOP_SIGNAL, &info);
}

static void describe(struct stopped_thread *thread, int id, const ucontext_t *context) {
    thread->context = context;
    thread->thread_pointer = (uintptr_t)__builtin_thread_pointer();
    thread->pending_signals = os_signals_pending() & ~os_signal_bit(OS_STOP_SIGNAL);
    if (id == process_id) STORE(main_mask, os_context_mask(context));
    __atomic_store_n(&thread->claim, claim_of(id, PARKED), __ATOMIC_RELEASE);
}

static void park(unsigned ticket, const ucontext_t *context) {
    int id = os_thread_id();
    if (ticket >= LOAD(thread_count) || !answer(&threads[ticket], id, PARKING)) return;
    uint32_t round = LOAD(round_number); /* It cannot end while a thread is parking. */
    __atomic_add_fetch(&in_handler, 1, __ATOMIC_RELAXED);
    describe(&threads[ticket], id, context);
    count_down(&unanswered);
    while (__atomic_load_n(&round_number, __ATOMIC_ACQUIRE) == round)
        os_wait(&round_number, round, 0);
    if (id != process_id) interruption_leave_to_main(os_context_mask(context), LOAD(main_mask));
    count_down(&in_handler);
}

static void serve_stop_signal(int signal, siginfo_t *info, void *context) {
    if (info->si_code != SI_TIMER) {
        if (os_signal_is_handled(&libc_action)) libc_action.handler(signal, info, context);
        return;
    }
    unsigned ticket = (unsigned)info->si_value.sival_int;
    if (ticket == REQUEST_TICKET)
        request_receive(info, context);
    else if (ticket != KICK_TICKET && os_thread.critical_depth)
        os_thread.deferred_stop = ticket;
    else
        park(ticket, context);
    interruption_settle(context, ticket == KICK_TICKET);
}

static void on_stop_signal(int signal, siginfo_t *info, void *context) {
    serve_stop_signal(signal, info, context);
    interruption_wait_for_terminal(context, serve_stop_signal);
}

void os_take_deferred_stop(void) {
    if (os_thread.critical_depth) return;
    unsigned ticket = os_thread.deferred_stop;
    os_thread.deferred_stop = 0;
    if (ticket != KICK_TICKET) send_ticket(os_thread_id(), ticket);
    if (__atomic_exchange_n(&os_thread.has_deferred_request, false, __ATOMIC_RELAXED))
        request_remind();
    int signal = __atomic_exchange_n(&os_thread.deferred_signal, 0, __ATOMIC_RELAXED);
    if (signal) os_signal_send(os_process_id(), os_thread_id(), signal, NULL);
}

void os_defer_signal(int signal) {
    unsigned none = 0;
    if (!os_thread.deferred_signal) os_thread.deferred_signal = signal;
    __atomic_compare_exchange_n(&os_thread.deferred_stop, &none, KICK_TICKET, false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/* glibc installs its own handler at the first pthread_create, so this is checked at every stop. */
static bool install_handler(void) {
    struct os_signal_action current = {0};
    if (!os_signal_exchange(OS_STOP_SIGNAL, NULL, &current)) return false;
    if (current.handler == on_stop_signal) return true;
    libc_action = current;
    struct os_signal_action ours = os_signal_action(on_stop_signal, SA_RESTART | SA_ONSTACK, ~0UL);
    return os_signal_exchange(OS_STOP_SIGNAL, &ours, NULL);
}

static void mark_absent(struct stopped_thread *thread) {
    if (answer(thread, world_thread_id(thread), ABSENT))
        __atomic_sub_fetch(&unanswered, 1, __ATOMIC_RELAXED);
}

/* Telling a worker takes a descriptor, so that waits until the C library's threads are parked. */
static bool ask(int id, bool is_first_listing) {
    bool may_be_worker = may_have_workers && !os_thread_runs_c_library(id);
    if (may_be_worker && is_first_listing) return true;
    if (!os_area_grow(AREA_THREADS, (thread_count + 1) * sizeof *threads)) return false;
    unsigned ticket = (unsigned)thread_count;
    threads[ticket].context = NULL;
    bool is_worker = may_be_worker && os_proc_is_io_worker(id);
    __atomic_add_fetch(&unanswered, !is_worker, __ATOMIC_RELAXED);
    __atomic_store_n(&threads[ticket].claim, claim_of(id, is_worker ? IO_WORKER : ASKED),
                     __ATOMIC_RELEASE);
    STORE(thread_count, thread_count + 1);
    if (is_worker) return true;
    long result = send_ticket(id, ticket);
    if (result == -ESRCH) mark_absent(&threads[ticket]);
    return result == 0 || result == -ESRCH;
}

/* Listings keep their order, so each search of the known threads starts where the last ended. */
struct listing {
    size_t known, next;
    bool is_first;
};

static bool ask_if_new(int id, void *argument) {
    struct listing *listing = argument;
    for (size_t tried = 0; tried < listing->known; tried++) {
        const struct stopped_thread *thread = &threads[listing->next];
        if (world_thread_id(thread) == id && progress_of(thread) != ABSENT) return true;
        listing->next = (listing->next + 1) % listing->known;
    }
    return (id == process_id && main_has_exited) || ask(id, listing->is_first);
}

/* A main thread that has exited stays listed, as a zombie, until the process ends. */
static bool has_exited(int id) {
    if (id != process_id) return os_signal_send(process_id, id, 0, NULL) == -ESRCH;
    if (LOAD(unanswered) > 1 || os_thread_runs_c_library(id)) return false;
    const char *status = os_proc_read("../../status", NULL);
    main_has_exited = status && strstr(status, "\nState:\tZ");
    if (main_has_exited) STORE(main_mask, ~0UL);
    return main_has_exited;
}

static bool await_answers(uint64_t patience) {
    uint64_t last_progress = os_now();
    for (uint32_t left; (left = __atomic_load_n(&unanswered, __ATOMIC_ACQUIRE));) {
        os_wait(&unanswered, left, EXIT_CHECK_INTERVAL);
        if (LOAD(unanswered) != left) {
            last_progress = os_now();
            continue;
        }
        for (size_t index = 1; index < thread_count; index++)
            if (progress_of(&threads[index]) == ASKED &&
                has_exited(world_thread_id(&threads[index])))
                mark_absent(&threads[index]);
        if (os_now() - last_progress > patience) return false;
    }
    return true;
}

/* A listing can miss a thread while others exit, but the kernel's count is exact, and a parked
 * thread can neither exit nor start another. */
static size_t accounted_for(void) {
    size_t count = main_has_exited;
    for (size_t index = 0; index < thread_count; index++)
        count += progress_of(&threads[index]) == PARKED;
    return count;
}

/* Workers come and go. Those that were listed before the kernel's count was read, and are still
 * there after it, were in that count. */
static size_t count_workers(void) {
    size_t count = 0;
    for (struct stopped_thread *each = threads; each < threads + thread_count; each++) {
        if (progress_of(each) != IO_WORKER) continue;
        if (has_exited(world_thread_id(each)))
            STORE(each->claim, claim_of(world_thread_id(each), ABSENT));
        else
            count++;
    }
    return count;
}

static void end_round(void) {
    straggler = 0;
    for (size_t index = 1; index < thread_count; index++)
        if (progress_of(&threads[index]) == ASKED) straggler = world_thread_id(&threads[index]);
    for (size_t index = 1; index < thread_count; index++) mark_absent(&threads[index]);
    for (uint32_t left; (left = __atomic_load_n(&unanswered, __ATOMIC_ACQUIRE));)
        os_wait(&unanswered, left, 0);
    __atomic_add_fetch(&round_number, 1, __ATOMIC_RELEASE);
    if (thread_count > 1) os_wake(&round_number, INT_MAX);
}

enum round_result { ROUND_STOPPED, ROUND_STALLED, ROUND_REFUSED };

static enum round_result run_round(const ucontext_t *caller, uint64_t patience) {
    /* Threads must get to run between two stops, however close these are. */
    for (uint32_t left; (left = __atomic_load_n(&in_handler, __ATOMIC_ACQUIRE));)
        os_wait(&in_handler, left, 0);
    STORE(thread_count, 1);
    describe(&threads[0], os_thread_id(), caller);
    struct listing listing = {0};
    for (uint64_t start = os_now();;) {
        size_t accounted = accounted_for(), existing = os_proc_thread_count();
        size_t workers = count_workers();
        if (existing == accounted + workers) {
            may_have_workers = workers;
            return ROUND_STOPPED;
        }
        if (os_now() - start > TIME_TO_GIVE_UP) return ROUND_STALLED;
        /* While guessing finds more threads, some of the program's are still running. */
        bool may_guess = thread_count > listing.known;
        listing = (struct listing){thread_count, 0, !listing.known};
        if (!existing || !install_handler() ||
            !os_proc_visit_threads(may_guess, ask_if_new, &listing))
            return ROUND_REFUSED;
        if (!await_answers(patience)) return ROUND_STALLED;
    }
}

/* It may only be in posix_spawn or pthread_create, so this counts once a whole stop has failed. */
static bool straggler_blocks_signal(void) {
    char name[32];
    text_format(name, sizeof name, "../%d/status", straggler);
    const char *status = straggler ? os_proc_read(name, NULL) : NULL;
    uint64_t blocked = 0;
    if (status) text_read_field(&status, "\nSigBlk:", 16, &blocked);
    return blocked & os_signal_bit(OS_STOP_SIGNAL);
}

const char *world_stop(const ucontext_t *caller, struct world *world) {
    ASSERT_LOCKED(&pause_lock);
    process_id = os_process_id();
    if (os_proc_thread_count() <= 1 && os_proc_threads() < 0) return os_proc_obstacle();
    threads = os_area_start(AREA_THREADS);
    if (!os_area_grow(AREA_THREADS, sizeof *threads)) return "no memory for the list of threads";
    if (straggler_blocks_signal()) return "a thread blocks signal 33";

    uint64_t start = os_now();
    for (uint64_t patience = FIRST_PATIENCE;; patience *= 2) {
        enum round_result result = run_round(caller, patience);
        *world = (struct world){threads, thread_count, may_have_workers};
        os_thread.has_stopped_world = result == ROUND_STOPPED && os_proc_threads() >= 0;
        if (os_thread.has_stopped_world) return NULL;
        end_round();
        if (result == ROUND_STOPPED) return os_proc_obstacle();
        may_have_workers = true; /* Finding out is too slow to do for every stop. */
        if (result == ROUND_REFUSED) return "the threads cannot be listed and signalled";
        if (os_now() - start > TIME_TO_GIVE_UP) return "a thread did not stop within two seconds";
    }
}

void world_resume(void) {
    ASSERT_WORLD_STOPPED();
    os_thread.has_stopped_world = false;
    end_round();
    if (world_thread_id(&threads[0]) != process_id)
        interruption_leave_to_main(os_context_mask(threads[0].context), LOAD(main_mask));
}

bool world_has_straggler(void) { return straggler; }

bool world_catch_signal(void) { return install_handler(); }

#include "runtime/ending.h"

#include <errno.h>
#include <stdlib.h>

#include "audit/snapshot.h"
#include "audit/snapshot_file.h"
#include "base/text.h"
#include "os/blame.h"
#include "os/clock.h"
#include "os/filter.h"
#include "os/message.h"
#include "os/porter.h"
#include "os/process.h"
#include "os/signals.h"
#include "os/socket.h"
#include "os/streams.h"
#include "profile/counts.h"
#include "profile/store_file.h"
#include "runtime/fatal_signals.h"
#include "runtime/finalizer_thread.h"
#include "runtime/own_malloc.h"
#include "runtime/runtime.h"
#include "world/pause.h"

/* Long enough for another thread's snapshot of a huge heap. */
#define PATIENCE (30 * SECOND)

enum { RUNNING, REPORTING, REPORTED };

static bool is_started;
static PER_PROCESS uint32_t stage;
static PER_PROCESS int reporter;
static int quick_status;
static struct snapshot snapshot;

/* The buffer is not on the stack, which may be nearly full. Only the reporter gets here. */
__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
    static BULKY char line[3 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    size_t length = text_vformat(line, sizeof line, format, arguments);
    va_end(arguments);
    os_write_quietly(os_stream_at_end(STDERR_FILENO), line, length);
}

static void say_not_examined(const char *why) {
    if (os_reason_is_news(why)) say("tenure: cannot examine the heap: %s\n", why);
}

static void show_progress(const char *step) {
    say("\r\033[K%s%s", step ? "tenure: " : "", step ? step : "");
}

static void summarise(const char *path) {
    const struct snapshot_amount *kinds = snapshot.totals.kinds;
    say("tenure: process %d: definitely lost %zu bytes in %zu blocks, indirectly %zu in %zu, "
        "possibly %zu in %zu, reachable %zu in %zu%s%s\n",
        os_process_id(), kinds[LEAK_DEFINITE].bytes, kinds[LEAK_DEFINITE].blocks,
        kinds[LEAK_INDIRECT].bytes, kinds[LEAK_INDIRECT].blocks, kinds[LEAK_POSSIBLE].bytes,
        kinds[LEAK_POSSIBLE].blocks, kinds[LEAK_REACHABLE].bytes, kinds[LEAK_REACHABLE].blocks,
        path ? "; see tenure report " : "", path ? path : "");
}

static void report(const ucontext_t *caller, UNUSED void *unused) {
    if (os_is_terminal(os_stream_at_end(STDERR_FILENO))) snapshot.progress = show_progress;
    snapshot_take(caller, &snapshot);
    if (snapshot.failure) say_not_examined(snapshot.failure);
    const char *path = NULL;
    bool is_misplaced = false;
    int error = snapshot.length ? snapshot_file_write(os_area_start(snapshot.area), snapshot.length,
                                                      &path, &is_misplaced)
                                : ENOMEM;
    const char *why = os_blame(error, strerrordesc_np(error));
    if (error && os_reason_is_news(why))
        say("tenure: cannot write the snapshot %s: %s\n", path ? path : "file", why);
    if (is_misplaced) say("tenure: the snapshot's name is taken, so it is in %s\n", path);
    if (process_options.summary && snapshot.unseen) say("tenure: %s\n", snapshot.unseen);
    if (process_options.summary && !snapshot.failure) summarise(error ? NULL : path);
}

/* A report from our handler is followed by the death of the process, which no other thread may
 * forestall with a status of its own. */
static void wait_for_reporter(void) {
    if (LOAD(reporter) == os_thread_id()) return;
    for (uint64_t start = os_now(); os_now() - start < PATIENCE;) {
        uint32_t now = __atomic_load_n(&stage, __ATOMIC_ACQUIRE);
        if (now == REPORTED && !snapshot.interrupted) return;
        os_wait(&stage, now, SECOND);
    }
}

void ending_report(enum snapshot_cause cause, int status, const ucontext_t *interrupted) {
    if (!is_started || !os_has_thread_storage()) return;
    if (!pause_is_possible() && LOAD(os_filter_bars_pauses)) {
        if (runtime_is_audited_process() &&
            __atomic_exchange_n(&stage, REPORTED, __ATOMIC_ACQ_REL) == RUNNING)
            say_not_examined(OS_FILTER_OBSTACLE);
        return;
    }
    if (!runtime_is_audited_process() || os_identity() == OS_BORROWER) return;
    if (os_identity() == OS_FORKED) pause_adopt_process();
    os_signal_set mask = os_signals_block(~os_signal_bit(OS_STOP_SIGNAL));
    uint32_t expected = RUNNING;
    if (__atomic_compare_exchange_n(&stage, &expected, REPORTING, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE)) {
        STORE(reporter, os_thread_id());
        snapshot = (struct snapshot){.cause = cause,
                                     .status = cause == CAUSE_SIGNAL ? status : status & UINT8_MAX,
                                     .interrupted = interrupted,
                                     .area = AREA_LAST_SNAPSHOT,
                                     .own_thread = finalizer_thread_id()};
        if (!pause_try(report, NULL, os_thread.critical_depth ? SECOND : PATIENCE))
            say_not_examined("the process ended while it was busy");
        __atomic_store_n(&stage, REPORTED, __ATOMIC_RELEASE);
        os_wake(&stage, INT_MAX);
    } else {
        wait_for_reporter();
    }
    os_signals_set_mask(mask);
}

static void on_exit_called(int status, UNUSED void *unused) {
    ending_report(CAUSE_EXIT, status, NULL);
}

void ending_note_quick_exit(int status) { quick_status = status; }

static void on_quick_exit(void) { ending_report(CAUSE_IMMEDIATE_EXIT, quick_status, NULL); }

void ending_keep_tally(void) {
    if (is_started && runtime_is_audited_process() && !stands_by()) snapshot_file_keep_tally();
}

/* A vfork child's memory is its parent's. */
void ending_before_exec(void) {
    if (!is_started || os_identity() != OS_CLAIMED || !counts_try_lock()) return;
    store_file_before_exec();
    counts_unlock();
}

/* The C library registers the call that runs destructors only after all constructors of libraries,
 * so this handler runs after it. */
void ending_start(void) {
    os_porter_prepare();
    snapshot_file_prepare(process_options.snapshot);
    on_exit(on_exit_called, NULL);
    at_quick_exit(on_quick_exit);
    is_started = true;
    ending_keep_tally();
    fatal_signals_start();
}

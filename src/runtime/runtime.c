#include "runtime/runtime.h"

#include <errno.h>
#include <unistd.h>

#include "audit/snapshot.h"
#include "base/text.h"
#include "gc/collector.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/message.h"
#include "os/process.h"
#include "os/unwinder.h"
#include "runtime/audited.h"
#include "runtime/compaction.h"
#include "runtime/ending.h"
#include "runtime/fork.h"
#include "runtime/inspect.h"
#include "runtime/next.h"
#include "runtime/service.h"
#include "tenure.h"

extern const char *tenure_options __attribute__((weak, visibility("default")));

BULKY struct options runtime_options;
bool runtime_is_ready, runtime_may_stop;

static struct lock start_lock;

/* Many programs close standard error in an exit handler, before anything of ours is printed. */
static struct kept_file error_output, first_error_output;

static void complain(const char *line) { os_warn("%s", line); }

bool runtime_is_audited_process(void) {
    return !runtime_options.only_pid || runtime_options.only_pid == (size_t)os_process_id();
}

static void settle_options(struct options *options) {
    if (options->mode == MODE_AUDIT && !runtime_is_audited_process()) options->mode = MODE_MANUAL;
    if (options->mode == MODE_AUDIT && !audited_prepare()) {
        os_warn("no memory for audit mode, so this process runs in manual mode");
        options->mode = MODE_MANUAL;
    }
    if (options->inspect == OPTION_BY_MODE) options->inspect = options->mode != MODE_MANUAL;
    runtime_may_stop = options->mode != MODE_MANUAL || options->inspect || options->compact;
}

void runtime_start(void) {
    lock_acquire(&start_lock);
    if (!runtime_is_ready) {
        const char *from_environment = os_environment_value("TENURE_OPTIONS=");
        options_set_defaults(&runtime_options);
        if (&tenure_options && tenure_options)
            options_parse(&runtime_options, tenure_options, complain);
        if (from_environment) options_parse(&runtime_options, from_environment, complain);
        space_init();
        settle_options(&runtime_options);
        heap_init(&runtime_options);
        __atomic_store_n(&runtime_is_ready, true, __ATOMIC_RELEASE);
    }
    lock_release(&start_lock);
}

/* What is done here needs the C library, and may allocate. */
__attribute__((constructor)) static void on_load(void) {
    int program_errno = errno;
    runtime_ensure_started();
    audited_set_own(true);
    next_resolve_all();
    fork_register_handlers();
    if (runtime_options.stats || runtime_audits())
        os_file_recognise(&first_error_output, STDERR_FILENO);
    /* A copy keeps a pipe open, so none is made unless there will be something to print. */
    if (runtime_options.stats || (runtime_audits() && runtime_options.summary))
        os_file_keep_copy(&error_output, STDERR_FILENO);
    if (runtime_stops_world()) {
        collector_start(&runtime_options);
        snapshots_prepare(&runtime_options);
    }
    if (runtime_audits()) {
        if (!os_unwinder_is_loaded())
            os_warn("cannot load " CPU_UNWIND_LIBRARY ", so stacks have one frame");
        ending_start();
    }
    audited_set_own(false);
    if (runtime_options.inspect) inspect_start();
    if (runtime_options.compact) compaction_start();
    errno = program_errno;
}

int runtime_error_output(void) {
    int kept = os_file_descriptor(&error_output);
    return kept >= 0 ? kept : os_file_descriptor(&first_error_output);
}

static void enter_child(bool may_start_thread) {
    if (!runtime_stops_world()) return;
    bool is_served = may_start_thread && (!runtime_audits() || runtime_is_audited_process());
    snapshots_after_fork();
    ending_after_fork();
    inspect_after_fork(is_served);
    service_after_fork(is_served);
}

/* A signal handler may have forked in the middle of malloc. */
void runtime_after_fork(void) { enter_child(!os_thread.critical_depth); }
void runtime_after_bare_fork(void) { enter_child(false); }

static void print_statistics(void) {
    struct tenure_statistics now;
    tenure_stats(&now);
    char text[1024];
    size_t length = text_format(
        text, sizeof text,
        "tenure: reserved_bytes=%zu committed_bytes=%zu live_bytes=%zu reclaimed_bytes=%zu\n"
        "tenure: collections=%zu,%zu,%zu skipped_collections=%zu pause_us=%zu\n",
        now.reserved_bytes, now.committed_bytes, now.live_bytes, now.reclaimed_bytes,
        now.collections[0], now.collections[1], now.collections[2], now.skipped_collections,
        now.pause_nanoseconds / MICROSECOND);
    if (runtime_options.compact)
        length += text_format(
            text + length, sizeof text - length,
            "tenure: merged_bytes=%zu merged_into_bytes=%zu pinned_large_bytes=%zu "
            "pinned_stack_bytes=%zu "
            "pinned_protected_bytes=%zu pinned_io_bytes=%zu pinned_limit_bytes=%zu\n",
            now.merged_bytes, now.merged_into_bytes, now.pinned_large_bytes, now.pinned_stack_bytes,
            now.pinned_protected_bytes, now.pinned_io_bytes, now.pinned_limit_bytes);
    if (now.moved_objects || now.pinned_objects)
        length += text_format(text + length, sizeof text - length,
                              "tenure: moved_objects=%zu moved_bytes=%zu pinned_objects=%zu\n",
                              now.moved_objects, now.moved_bytes, now.pinned_objects);
    os_write_quietly(runtime_error_output(), text, length);
}

/* The heap stays as it is: other destructors, and other threads, go on using it. */
__attribute__((destructor)) static void on_unload(void) {
    if (os_thread.critical_depth) return; /* exit from a handler that interrupted the allocator */
    if (runtime_options.stats)
        print_statistics();
    else if (runtime_collects() && *runtime_options.log)
        collector_totals(); /* The last line is written when the last sweep ends. */
}

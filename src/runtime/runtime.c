#include "runtime/runtime.h"

#include <errno.h>
#include <unistd.h>

#include "audit/snapshot.h"
#include "base/text.h"
#include "gc/gc.h"
#include "heap/heap.h"
#include "modes/audit.h"
#include "modes/sampled.h"
#include "objects/objects.h"
#include "os/blame.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/filter.h"
#include "os/log.h"
#include "os/message.h"
#include "os/signal_stack.h"
#include "os/streams.h"
#include "os/unwinder.h"
#include "profile/samples.h"
#include "roots/kernel.h"
#include "runtime/ending.h"
#include "runtime/fork.h"
#include "runtime/own_malloc.h"
#include "runtime/requests.h"
#include "tenure.h"
#include "world/pause.h"

#define COLLECT_SAMPLE_BYTES (512 * KIB)

extern const char *tenure_options __attribute__((weak, visibility("default")));

const struct mode *runtime_chosen_mode = &starting_mode;
bool runtime_may_stop;

static struct lock start_lock;

static void complain(const char *line) { os_warn("%s", line); }

bool runtime_is_audited_process(void) {
    return !process_options.only_pid || process_options.only_pid == (size_t)os_process_id();
}

static void give_up_auditing(struct options *options) {
    options->mode = MODE_MANUAL;
    options->sample = 0;
}

static void settle_options(struct options *options) {
    if (options->sample == OPTION_BY_MODE)
        options->sample = options->mode == MODE_COLLECT ? COLLECT_SAMPLE_BYTES : 0;
    if (options->mode == MODE_AUDIT && !runtime_is_audited_process()) give_up_auditing(options);
    if (options->mode == MODE_AUDIT && !audit_mode_prepare()) {
        os_warn("no memory for audit mode, so this process runs in manual mode");
        give_up_auditing(options);
    }
    if (options->mode != MODE_AUDIT && options->sample && !samples_prepare()) {
        os_warn("no memory for sampling, so this process records no stacks");
        options->sample = 0;
    }
    bool is_plain = options->mode == MODE_MANUAL && !options->sample;
    if (options->inspect == OPTION_BY_MODE) options->inspect = !is_plain;
    runtime_may_stop = !is_plain || options->inspect || options->compact;
    if (runtime_may_stop) os_signal_stacks_prepare();
}

const struct mode *runtime_start(void) {
    static const struct mode *const modes[] = {
        [MODE_MANUAL] = &manual_mode, [MODE_COLLECT] = &collect_mode, [MODE_AUDIT] = &audit_mode};
    lock_acquire(&start_lock);
    if (runtime_chosen_mode == &starting_mode) {
        os_memory_check_page_size();
        const char *from_environment = os_environment_value("TENURE_OPTIONS=");
        options_set_defaults(&process_options);
        if (&tenure_options && tenure_options)
            options_parse(&process_options, tenure_options, complain);
        if (from_environment) options_parse(&process_options, from_environment, complain);
        space_init();
        settle_options(&process_options);
        heap_init();
        const struct mode *mode = modes[process_options.mode];
        if (mode == &manual_mode && process_options.sample) {
            sampled_mode_prepare();
            mode = &sampled_mode;
        }
        __atomic_store_n(&runtime_chosen_mode, own_malloc_first_mode(mode), __ATOMIC_RELEASE);
    }
    lock_release(&start_lock);
    return runtime_chosen_mode;
}

static void *start_and_allocate(size_t size, enum snapshot_allocator call) {
    return runtime_start()->allocate(size, call);
}

static void start_and_release(void *pointer) { runtime_start()->release(pointer); }

const struct mode starting_mode = {.allocate = start_and_allocate, .release = start_and_release};

static void prepare_pauses(void) {
    if (os_filter_bars_pauses) { /* An earlier constructor has set one up. */
        if (runtime_collects()) os_warn_of_loss("reclaiming nothing", OS_FILTER_OBSTACLE);
        return;
    }
    if (process_options.mode != MODE_AUDIT && (runtime_collects() || process_options.sample) &&
        !stands_by())
        os_unwinder_load();
    if (runtime_collects()) objects_prepare();
    snapshots_prepare();
    bool is_prepared = pause_prepare(); /* That finds a filter, which the log may have to blame. */
    log_open(process_options.log);
    if (is_prepared && kernel_roots_prepare() && gc_prepare())
        pause_enable();
    else
        os_warn("reclaiming nothing: no memory for the collector");
}

/* All that is left to do is to say so: now, and in each snapshot. */
static void give_up_on_heap(void) {
    if (process_options.mode == MODE_COLLECT) os_warn("reclaiming nothing: " OWN_MALLOC);
    if (process_options.compact) os_warn("compacting nothing: " OWN_MALLOC);
    process_options.compact = process_options.write_tracking = false;
    snapshots_refuse(OWN_MALLOC);
}

/* What is done here needs the C library, and may allocate. */
__attribute__((constructor)) static void on_load(void) {
    int program_errno = errno;
    runtime_mode();
    bool audits = process_options.mode == MODE_AUDIT;
    audit_mode_set_own(true);
    fork_register_handlers();
    if (runtime_stops_world() && program_has_own_malloc()) give_up_on_heap();

    if (process_options.stats || (audits && process_options.summary))
        os_stream_keep(STDERR_FILENO);
    else if (audits)
        os_stream_recognise(STDERR_FILENO);
    if (runtime_stops_world()) prepare_pauses();
    if (audits && !stands_by() && !os_unwinder_is_loaded())
        os_warn("cannot load " CPU_UNWIND_LIBRARY ", so stacks have one frame");
    if (audits) ending_start();
    requests_start();
    audit_mode_set_own(false);
    errno = program_errno;
}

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
    if (process_options.compact)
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
    if (program_has_own_malloc())
        length = text_format(text, sizeof text, "tenure: " OWN_MALLOC "\n");
    os_write_quietly(os_stream_at_end(STDERR_FILENO), text, length);
}

/* The heap stays as it is: other destructors, and other threads, go on using it. */
__attribute__((destructor)) static void on_unload(void) {
    if (os_thread.critical_depth) return; /* exit from a handler that interrupted the allocator */
    if (process_options.stats)
        print_statistics();
    else if (*process_options.log)
        cycle_finish_sweep(); /* The last line is written when the last sweep ends. */
    os_children_end();
}

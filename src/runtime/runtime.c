#include "runtime/runtime.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "gc/collector.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/message.h"
#include "os/process.h"
#include "runtime/fork.h"
#include "runtime/next.h"
#include "tenure.h"

extern const char *tenure_options __attribute__((weak, visibility("default")));

struct options runtime_options;
bool runtime_is_ready;

static struct lock start_lock;

/* Many programs close standard error in an exit handler, before the statistics are printed. */
static struct kept_file error_output;

static void complain(const char *line) { os_warn("%s", line); }

void runtime_start(void) {
    lock_acquire(&start_lock);
    if (!runtime_is_ready) {
        const char *from_environment = os_environment_value("TENURE_OPTIONS=");
        options_set_defaults(&runtime_options);
        if (&tenure_options && tenure_options)
            options_parse(&runtime_options, tenure_options, complain);
        if (from_environment) options_parse(&runtime_options, from_environment, complain);
        heap_init(&runtime_options);
        __atomic_store_n(&runtime_is_ready, true, __ATOMIC_RELEASE);
    }
    lock_release(&start_lock);
}

/* What is done here needs the C library, and may allocate. */
__attribute__((constructor)) static void on_load(void) {
    int program_errno = errno;
    runtime_ensure_started();
    next_resolve_all();
    fork_register_handlers();
    if (runtime_options.stats) os_file_keep_copy(&error_output, STDERR_FILENO);
    if (runtime_collects()) collector_start(&runtime_options);
    errno = program_errno;
}

static void print_statistics(void) {
    struct tenure_statistics now;
    tenure_stats(&now);
    char text[512];
    size_t length = text_format(
        text, sizeof text,
        "tenure: reserved_bytes=%zu committed_bytes=%zu live_bytes=%zu reclaimed_bytes=%zu\n"
        "tenure: collections=%zu,%zu,%zu skipped_collections=%zu pause_us=%zu\n",
        now.reserved_bytes, now.committed_bytes, now.live_bytes, now.reclaimed_bytes,
        now.collections[0], now.collections[1], now.collections[2], now.skipped_collections,
        now.pause_nanoseconds / MICROSECOND);
    int kept = os_file_descriptor(&error_output);
    os_write_quietly(kept >= 0 ? kept : STDERR_FILENO, text, length);
}

/* The heap stays as it is: other destructors, and other threads, go on using it. */
__attribute__((destructor)) static void on_unload(void) {
    if (os_thread.critical_depth) return; /* exit from a handler that interrupted the allocator */
    if (runtime_options.stats)
        print_statistics();
    else if (runtime_collects() && *runtime_options.log)
        collector_totals(); /* The last line is written when the last sweep ends. */
}

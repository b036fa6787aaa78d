#include "audit/snapshot.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include "audit/frames.h"
#include "audit/ledger.h"
#include "audit/output.h"
#include "audit/paths.h"
#include "audit/rehearsal.h"
#include "os/call.h"
#include "os/clock.h"
#include "os/pages.h"
#include "os/pause.h"
#include "os/process.h"
#include "os/thread_block.h"

/* A heap of fewer blocks is described in a blink. */
enum { BLOCKS_WORTH_PROGRESS = 1000 * 1000 };

static const struct options *options;
static uintptr_t exit_start, exit_end;
static uint64_t start_time;
static bool is_forked;

/* Kept from the start, because programs write over their arguments. */
static BULKY char command[PATH_MAX];
static size_t command_bytes;

struct work {
    struct snapshot *snapshot;
    struct live_roots live;
    const char *warning;
};

static void find_exit(void) {
    Dl_info function;
    const ElfW(Sym) *symbol = NULL;
    void *address = dlsym(RTLD_NEXT, "exit");
    if (!address || !dladdr1(address, &function, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return;
    exit_start = (uintptr_t)address;
    exit_end = exit_start + symbol->st_size;
}

void snapshots_prepare(const struct options *chosen) {
    options = chosen;
    start_time = os_now();
    for (char **argument = os_arguments(); *argument && command_bytes < sizeof command;
         argument++) {
        size_t length = strnlen(*argument, sizeof command - command_bytes - 1);
        memcpy(command + command_bytes, *argument, length);
        command_bytes += length + 1;
    }
    os_thread_blocks_prepare();
    if (options->mode == MODE_AUDIT) find_exit();
}

void snapshots_after_fork(void) {
    is_forked = true;
    start_time = os_now();
}

static void show_progress(const struct work *work, const char *stage) {
    if (work->snapshot->progress && census.blocks >= BLOCKS_WORTH_PROGRESS)
        work->snapshot->progress(stage);
}

static bool find_verdicts(struct work *work) {
    /* In manual mode blocks are neither padded nor cleared, so verdicts would mislead. */
    if (options->mode == MODE_MANUAL) {
        for (uint8_t *verdict = census.verdicts; verdict < census.verdicts + census.numbers;
             verdict++)
            if (*verdict != VERDICT_FREE) *verdict = LEAK_REACHABLE;
        return true;
    }
    if (!leaks_begin()) return false;
    show_progress(work, "following pointers (1 of 3)");
    const char *warning = live_roots_scan(&work->live);
    if (warning) work->warning = warning;
    leaks_finish();
    return true;
}

static void describe_heap(void *argument) {
    struct work *work = argument;
    struct snapshot *snapshot = work->snapshot;
    bool has_sites = options->mode == MODE_AUDIT;
    if (!ledger_begin() || !census_begin() || !find_verdicts(work) ||
        (has_sites && (!sites_begin(options->sample) || !output_prepare_frames()))) {
        snapshot->failure = "no memory to examine the heap";
        return;
    }
    show_progress(work, "adding up blocks (2 of 3)");
    ledger_write(&snapshot->totals);
    if (options->compact) ledger_write_compaction();
    snapshot->totals.hidden = rehearsal_totals().hidden;
    output_section(SECTION_TOTALS, sizeof snapshot->totals);
    output_records(&snapshot->totals, 1);
    if (!has_sites) return;
    show_progress(work, "finding paths from roots (3 of 3)");
    paths_write(&work->live, sites_write());
    output_frames_and_modules();
}

static const char *examine_stopped_world(struct work *work) {
    os_pages_prepare();
    work->warning = os_mappings_read(&work->live.roots.mappings);
    if (!work->live.roots.mappings.count) return work->warning;
    if (!os_faults_catch()) return "cannot install a fault handler";
    /* Only this thread can be holding these, if it is dying inside the allocator. */
    sites_lock = extents.lock = (struct lock){0};
    bool faulted = os_try(describe_heap, work);
    os_faults_restore();
    show_progress(work, NULL);
    return faulted ? "the heap's own records are damaged" : work->snapshot->failure;
}

static uint32_t count_threads(const struct work *work) {
    const struct world *world = &work->live.roots.world;
    uint32_t count = 0;
    for (const struct stopped_thread *each = world->threads; each < world->threads + world->count;
         each++)
        count += each->context && os_world_thread_id(each) != work->snapshot->own_thread;
    return count;
}

static void write_process(const struct work *work) {
    static const uint32_t mode_flags[] = {
        [MODE_COLLECT] = SNAPSHOT_HAS_LEAK_KINDS,
        [MODE_AUDIT] = SNAPSHOT_HAS_LEAK_KINDS | SNAPSHOT_HAS_STACKS,
    };
    static const uint32_t modes[] = {[MODE_MANUAL] = SNAPSHOT_MANUAL,
                                     [MODE_COLLECT] = SNAPSHOT_COLLECT,
                                     [MODE_AUDIT] = SNAPSHOT_AUDIT};
    const struct snapshot *snapshot = work->snapshot;
    bool audits = options->mode == MODE_AUDIT;
    struct timespec now = {0};
    os_call(clock_gettime, CLOCK_REALTIME, &now);
    struct snapshot_process process = {
        .pid = (uint32_t)os_process_id(),
        .parent_pid = (uint32_t)os_call(getppid),
        .mode = modes[options->mode],
        .cause = snapshot->cause,
        .status = (uint32_t)snapshot->status,
        .flags = (snapshot->failure ? 0 : mode_flags[options->mode]) |
                 (is_forked ? SNAPSHOT_FORKED : 0) |
                 (audits && options->check_collect ? SNAPSHOT_CHECKED_COLLECT : 0),
        .command = output_string(command, excess_over(command_bytes, 1)),
        .thread_count = count_threads(work),
        .time = os_nanoseconds(&now),
        .run_nanoseconds = os_now() - start_time,
        .sample_bytes = audits ? options->sample : 0,
        .checks = rehearsal_totals().marks,
        .failed_checks = rehearsal_totals().failed_marks,
    };
    for (size_t at = 0; at < command_bytes; at++) process.argument_count += !command[at];
    const char *warning = snapshot->failure ? snapshot->failure : work->warning;
    if (warning) process.warning = output_string(warning, strlen(warning));
    output_section(SECTION_PROCESS, sizeof process);
    output_records(&process, 1);
}

void snapshot_take(struct snapshot *snapshot, const ucontext_t *caller) {
    struct work work = {snapshot, {.interrupted = snapshot->interrupted}, NULL};
    if (snapshot->cause == CAUSE_EXIT) {
        work.live.exit_start = exit_start;
        work.live.exit_end = exit_end;
    }
    output_begin(snapshot->area);
    if (!(snapshot->failure = os_world_stop(caller, &work.live.roots.world))) {
        snapshot->failure = examine_stopped_world(&work);
        os_world_resume();
    }
    leaks_end();
    census_end();
    if (snapshot->failure) output_begin(snapshot->area);
    write_process(&work);
    snapshot->length = output_finish();
}

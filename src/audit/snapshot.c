#include "audit/snapshot.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include "audit/frees.h"
#include "audit/history.h"
#include "audit/ledger.h"
#include "audit/live_roots.h"
#include "audit/output.h"
#include "audit/paths.h"
#include "audit/rehearsal.h"
#include "base/pools.h"
#include "base/text.h"
#include "gc/gc.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "os/image.h"
#include "os/process.h"
#include "os/side_stack.h"
#include "os/thread_block.h"
#include "profile/counts.h"
#include "profile/store_file.h"

/* A heap of fewer blocks is described in a blink. */
enum { BLOCKS_WORTH_PROGRESS = 1000 * 1000 };

/* Describing a heap takes about this many times as long as marking it. */
enum { COST_PER_MARKING = 4 };

const char *__lsan_default_suppressions(void) __attribute__((weak, visibility("default")));

static uintptr_t exit_start, exit_end;

/* Kept from the start, because programs write over their arguments. */
static BULKY char command[PATH_MAX];
static size_t command_bytes;

static const char *refusal;
static uint32_t pool_flags;
static const char *suppressions;

struct work {
    struct snapshot *snapshot;
    struct live_roots live;
    struct snapshot_process process; /* the facts that a replica could not tell */
    bool wants_replica;
    struct range tally_copy;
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

void snapshots_prepare(void) {
    for (char **argument = os_arguments(); *argument && command_bytes < sizeof command;
         argument++) {
        size_t length = strnlen(*argument, sizeof command - command_bytes - 1);
        memcpy(command + command_bytes, *argument, length);
        command_bytes += length + 1;
    }
    if (store_is_open()) modules_note_program();
    if (counts_try_lock()) {
        store_add_command(command, command_bytes);
        counts_unlock();
    }
    for (size_t pool = 0; pool < POOL_COUNT; pool++) {
        const char *value = os_environment_value(pools[pool].variable);
        if (!value || !strstr(value, pools[pool].value)) pool_flags |= SNAPSHOT_FIRST_POOL << pool;
    }
    os_thread_blocks_prepare();
    if (process_options.mode != MODE_AUDIT) return;
    find_exit();
    const char *(*ask)(void) =
        __lsan_default_suppressions ?: os_program_function("__lsan_default_suppressions");
    if (ask) suppressions = ask();
}

void snapshots_refuse(const char *why) { refusal = why; }

static void show_progress(const struct work *work, const char *stage) {
    if (work->snapshot->progress && census.blocks >= BLOCKS_WORTH_PROGRESS)
        work->snapshot->progress(stage);
}

static const char *explain(const char *reason) {
    static BULKY char sentence[400];
    text_format(sentence, sizeof sentence, "Blocks in use may be counted as lost: %s.", reason);
    return sentence;
}

static bool find_verdicts(struct work *work) {
    /* In manual mode blocks are neither padded nor cleared, so verdicts would mislead. */
    if (process_options.mode == MODE_MANUAL) {
        for (uint8_t *verdict = census.verdicts; verdict < census.verdicts + census.numbers;
             verdict++)
            if (*verdict != VERDICT_FREE) *verdict = LEAK_REACHABLE;
        return true;
    }
    if (!leaks_begin()) return false;
    show_progress(work, "following pointers (1 of 3)");
    const char *warning = live_roots_scan(&work->live);
    leaks_finish();
    if (!warning) warning = work->live.roots.unseen;
    if (!warning) warning = os_pages_take_faults();
    if (!os_thread_blocks_are_understood())
        work->snapshot->unseen = "This C library does not describe its threads, so stale words on "
                                 "their stacks may hide leaks.";
    if (warning) work->snapshot->unseen = explain(warning);
    return true;
}

static void write_wishes(void) {
    struct snapshot_wishes wishes = {.suppressions =
                                         output_string(suppressions, strlen(suppressions))};
    output_section(SECTION_WISHES, sizeof wishes);
    output_records(&wishes, 1);
}

static void describe_heap(void *argument) {
    struct work *work = argument;
    struct snapshot *snapshot = work->snapshot;
    bool has_sites = the_tally != NULL;
    if (!ledger_begin() || !census_begin() || !find_verdicts(work) ||
        (has_sites && (!sites_begin(process_options.sample) || !output_prepare_frames()))) {
        snapshot->failure = "no memory to examine the heap";
        return;
    }
    show_progress(work, "adding up blocks (2 of 3)");
    ledger_write(&snapshot->totals, &work->live.roots.world);
    if (process_options.compact) ledger_write_compaction();
    snapshot->totals.hidden = rehearsals.hidden;
    output_section(SECTION_TOTALS, sizeof snapshot->totals);
    output_records(&snapshot->totals, 1);
    if (!has_sites) return;
    show_progress(work, "finding paths from roots (3 of 3)");
    if (store_is_open()) tally_settle_all(the_tally, work->process.run_nanoseconds);
    struct sites sites = sites_write();
    if (arenas_keep_origins) paths_write(sites);
    if (store_is_open()) history_write();
    frees_write_misuse();
    if (suppressions) write_wishes();
    output_frames_and_modules();
}

static void examine(struct work *work) {
    if (os_try(describe_heap, work)) work->snapshot->failure = "the heap's metadata is damaged";
    show_progress(work, NULL);
}

static uint32_t count_threads(const struct work *work) {
    const struct world *world = &work->live.roots.world;
    uint32_t count = 0;
    for (const struct stopped_thread *each = world->threads; each < world->threads + world->count;
         each++)
        count += each->context && world_thread_id(each) != work->snapshot->own_thread;
    return count;
}

static struct snapshot_process describe_process(const struct snapshot *snapshot) {
    return (struct snapshot_process){
        .pid = (uint32_t)os_process_id(),
        .parent_pid = (uint32_t)os_parent_id(),
        .mode = (uint32_t)process_options.mode,
        .cause = snapshot->cause,
        .status = (uint32_t)snapshot->status,
        .flags = os_process_is_forked() ? SNAPSHOT_FORKED : 0,
        .time = os_time_on(CLOCK_REALTIME),
        .run_nanoseconds = store_is_open() ? store_now() : os_process_age(),
        .sample_bytes = process_options.sample,
        .checks = rehearsals.marks,
        .failed_checks = rehearsals.failed_marks,
    };
}

static void write_process(const struct work *work) {
    static const uint32_t mode_flags[] = {
        [MODE_COLLECT] = SNAPSHOT_HAS_LEAK_KINDS,
        [MODE_AUDIT] = SNAPSHOT_HAS_LEAK_KINDS | SNAPSHOT_HAS_STACKS,
    };
    _Static_assert((int)MODE_COLLECT == SNAPSHOT_COLLECT && (int)MODE_AUDIT == SNAPSHOT_AUDIT, "");
    const struct snapshot *snapshot = work->snapshot;
    bool audits = process_options.mode == MODE_AUDIT;

    struct snapshot_process process = work->process;
    process.flags |= (snapshot->failure ? 0 : mode_flags[process_options.mode]) | pool_flags |
                     (audits && process_options.check_collect ? SNAPSHOT_CHECKED_COLLECT : 0);
    process.command = output_string(command, excess_over(command_bytes, 1));
    process.thread_count = count_threads(work);
    for (size_t at = 0; at < command_bytes; at++) process.argument_count += !command[at];
    const char *warning = snapshot->failure ? snapshot->failure : snapshot->unseen;
    if (warning) process.warning = output_string(warning, strlen(warning));
    output_section(SECTION_PROCESS, sizeof process);
    output_records(&process, 1);
}

static void finish(struct work *work) {
    leaks_end();
    census_end();
    if (work->snapshot->failure) output_begin(work->snapshot->area);
    write_process(work);
    work->snapshot->length = output_finish();
}

static bool examine_in_replica(void *argument) {
    struct work *work = argument;
    store_file_in_child(work->tally_copy);
    if (the_tally && !store_is_open()) return false;
    cycle_finish_sweep();
    examine(work);
    finish(work);
    return !work->snapshot->deliver(work->snapshot);
}

static bool suits_replica(const struct snapshot *snapshot) {
    size_t from = process_options.background_from;
    return snapshot->replica && from && heap_used_bytes() >= from / COST_PER_MARKING;
}

static void examine_stopped_world(void *argument) {
    struct work *work = argument;
    struct snapshot *snapshot = work->snapshot;
    /* History ends at the stop, however long the examination takes. */
    if (store_is_open()) work->process.run_nanoseconds = store_now();
    if (work->wants_replica) {
        const char *unseen = NULL;
        struct replica_work job = {examine_in_replica, work, 0, KEPT_ANSWER};
        work->tally_copy = store_file_before_fork();
        snapshot->is_in_replica = replica_start(snapshot->replica, &work->live.roots, job, &unseen);
        store_file_in_parent(work->tally_copy);
        if (unseen) work->live.roots.unseen = unseen;
        if (!snapshot->is_in_replica) cycle_finish_sweep();
    }
    if (!snapshot->is_in_replica) examine(work);
}

void snapshot_take(const ucontext_t *caller, void *argument) {
    struct snapshot *snapshot = argument;
    bool wants_replica = suits_replica(snapshot);
    if (!wants_replica) cycle_finish_sweep();
    snapshot->is_in_replica = false;
    struct work work = {snapshot,
                        {.interrupted = snapshot->interrupted},
                        .process = describe_process(snapshot),
                        .wants_replica = wants_replica};
    snapshot->unseen = NULL;
    if (snapshot->cause == CAUSE_EXIT) {
        work.live.exit_start = exit_start;
        work.live.exit_end = exit_end;
    }
    output_begin(snapshot->area);
    const char *failure =
        refusal ? refusal : roots_examine(caller, &work.live.roots, examine_stopped_world, &work);
    if (failure) snapshot->failure = failure;

    if (!snapshot->is_in_replica) finish(&work);
}

/* The interrupted thread may be half way through a change to its own cache, so nothing here may
 * allocate, free or flush that. */
#include "runtime/answers.h"

#include <string.h>

#include "audit/snapshot.h"
#include "base/text.h"
#include "gc/background.h"
#include "gc/gc.h"
#include "gc/probation.h"
#include "heap/purge.h"
#include "merge/merge.h"
#include "os/answer.h"
#include "profile/counts.h"
#include "runtime/finalizer_thread.h"
#include "runtime/own_malloc.h"
#include "runtime/runtime.h"
#include "tenure.h"

#define NOT_COLLECTING "it is not in collect mode"

/* Each of these returns why it failed, or NULL. */

static const char *give(const void *bytes, size_t length) {
    int error = os_answer_write(bytes, length);
    return error ? strerrordesc_np(error) : NULL;
}

/* Stands for a failure while the answer is not ready. */
static const char not_yet[] = "";

/* The request in hand. */
static PER_PROCESS struct job {
    uint32_t token, previous_token; /* whose reminders may come late */
    bool is_under_way;
    struct gc_request collection;
} job;

static struct replica inspector = {CHILD_INSPECTING, AREA_INSPECTING_BOARD, .failures = 0};

static const char *deliver(const struct snapshot *snapshot) {
    return snapshot->failure   ? snapshot->failure
           : !snapshot->length ? "no memory for a snapshot"
                               : give(os_area_start(AREA_SNAPSHOT), snapshot->length);
}

/* If a replica fails, the next try shows why. */
static const char *give_snapshot(const ucontext_t *interrupted) {
    if (job.is_under_way) {
        enum replica_state state = replica_poll(&inspector);
        if (state == REPLICA_RUNNING) return not_yet;
        replica_discard(&inspector);
        if (state == REPLICA_FINISHED) return NULL;
        os_answer_empty();
    }
    struct snapshot snapshot = {.cause = CAUSE_INSPECT,
                                .interrupted = interrupted,
                                .area = AREA_SNAPSHOT,
                                .own_thread = finalizer_thread_id(),
                                .replica = &inspector,
                                .deliver = deliver};
    snapshot_take(interrupted, &snapshot);
    const char *failure = snapshot.is_in_replica ? not_yet : deliver(&snapshot);
    os_area_clear(AREA_SNAPSHOT);
    return failure;
}

/* Other threads go on writing their drafts, which the reader allows for. */
static const char *give_tally(void) {
    if (!counts_try_lock())
        return "it records no stacks, for which it needs audit mode or sample=SIZE";
    the_tally->parent_pid = (uint32_t)os_parent_id();
    const char *failure = give(the_tally, max_size(the_tally->bytes, the_tally->file_bytes));
    counts_unlock();
    return failure;
}

static const char *why_not_reclaiming(void) {
    return runtime_collects() ? cycle_obstacle() ?: probation_obstacle() : NOT_COLLECTING;
}

static const char *give_statistics(void) {
    struct tenure_statistics now;
    tenure_stats(&now);
#define FIGURE(name) \
    { #name, now.name }
    const struct {
        const char *name;
        uint64_t value;
    } figures[] = {
        FIGURE(reserved_bytes),
        FIGURE(committed_bytes),
        FIGURE(live_bytes),
        FIGURE(reclaimed_bytes),
        {"collections_0", now.collections[0]},
        {"collections_1", now.collections[1]},
        {"collections_2", now.collections[2]},
        FIGURE(skipped_collections),
        FIGURE(pause_nanoseconds),
        {"longest_pause_nanoseconds", cycle_totals().longest_pause_nanoseconds},
        FIGURE(merged_bytes),
        FIGURE(merged_into_bytes),
        FIGURE(pinned_large_bytes),
        FIGURE(pinned_stack_bytes),
        FIGURE(pinned_protected_bytes),
        FIGURE(pinned_io_bytes),
        FIGURE(pinned_limit_bytes),
        FIGURE(moved_objects),
        FIGURE(moved_bytes),
        FIGURE(pinned_objects),
    };
    char text[PAGE_BYTES];
    size_t length = 0;
    for (size_t index = 0; index < COUNT_OF(figures); index++)
        length += text_format(text + length, sizeof text - length, "%s=%zu\n", figures[index].name,
                              figures[index].value);
    const char *why = why_not_reclaiming();
    if (why) length += text_format(text + length, sizeof text - length, "not_reclaiming=%s\n", why);
    if ((why = background_obstacle()))
        length += text_format(text + length, sizeof text - length, "long_pauses=%s\n", why);
    return give(text, length);
}

static const char *why_not_collected(void) {
    return cycle_obstacle() ?: "the collection was skipped";
}

static const char *collect(void) {
    if (!runtime_collects()) return NOT_COLLECTING;
    enum gc_result result = gc_collect_step(&job.collection);
    return result == GC_DONE ? NULL : result == GC_UNDER_WAY ? not_yet : why_not_collected();
}

static const char *trim(void) {
    cycle_finish_sweep();
    purge_all(0);
    return NULL;
}

static const char *merge(void) {
    const char *failure = merge_run();
    if (failure || !segments_totals().unmerged_bytes[OBSTACLE_IO]) return failure;
    return "pages cannot be merged while io_uring, kernel AIO or a device may be using them";
}

static const char *compact(void) {
    if (!runtime_collects() && !process_options.compact)
        return "it needs collect mode or compact=1 for that";
    const char *failure =
        !runtime_collects() || gc_collect(OLDEST, FOR_COMPACTION) ? NULL : why_not_collected();
    trim();
    return (process_options.compact ? merge() : NULL) ?: failure;
}

static const char *stop_reclaiming(void) {
    static const char why[] = "tenure control asked for that";
    if (!runtime_collects()) return NOT_COLLECTING;
    gc_stop_reclaiming(why);
    return NULL;
}

static const char *carry_out(enum request_kind kind, const ucontext_t *interrupted) {
    if (stands_by()) return OWN_MALLOC;
    const char *failure = "it does not know this request";
    if (kind == REQUEST_SNAPSHOT) return give_snapshot(interrupted);
    if (kind == REQUEST_TALLY) return give_tally();
    if (kind == REQUEST_STATISTICS) return give_statistics();
    if (kind == REQUEST_COLLECT) failure = collect();
    if (kind == REQUEST_TRIM) failure = trim();
    if (kind == REQUEST_COMPACT) failure = compact();
    if (kind == REQUEST_STOP_RECLAIMING) failure = stop_reclaiming();
    return failure ? failure : give("done\n", strlen("done\n"));
}

void answers_give(uint32_t token, const ucontext_t *interrupted) {
    char text[512];
    if ((token == job.token && !job.is_under_way) || token == job.previous_token) return;
    if (token != job.token) {
        text_format(text, sizeof text, REQUEST_ANSWER_NAME "%zu", (size_t)token);
        replica_discard(&inspector);
        job = (struct job){.previous_token = job.token};
        enum request_kind kind = request_kind_of(token);
        if (!os_answer_begin(text, kind != REQUEST_STATISTICS && kind != REQUEST_TALLY)) return;
        job.token = token;
    }
    const char *failure = carry_out(request_kind_of(token), interrupted);
    if ((job.is_under_way = failure == not_yet)) return;
    if (failure) give(text, text_format(text, sizeof text, REQUEST_ERROR_PREFIX "%s\n", failure));
    os_answer_seal();
}

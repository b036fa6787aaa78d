/* The functions of <tenure.h>. */
#include <errno.h>

#include "gc/added_roots.h"
#include "gc/collector.h"
#include "heap/heap.h"
#include "runtime/runtime.h"
#include "tenure.h"

static int fail(int error) {
    errno = error;
    return -1;
}

EXPORT int tenure_collect(int generation) {
    runtime_ensure_started();
    if (!runtime_collects()) return fail(ENOTSUP);
    if (generation < 0 || generation > OLDEST) return fail(EINVAL);
    return collector_collect((unsigned)generation, "request", MOVE_IF_SPARSE) ? 0 : fail(EAGAIN);
}

EXPORT int tenure_compact(void) {
    runtime_ensure_started();
    if (!runtime_collects() && !runtime_options.compact) return fail(ENOTSUP);
    bool is_complete = !runtime_collects() || collector_collect(OLDEST, "compact", MOVE_ALL);
    heap_trim(0);
    if (runtime_options.compact) is_complete &= compactor_run();
    return is_complete ? 0 : fail(EAGAIN);
}

EXPORT int tenure_generation(const void *pointer) {
    runtime_ensure_started();
    if (!runtime_collects()) return fail(ENOTSUP);
    /* No arena can be deleted while this lock is held, once it has been seen in the tables. */
    lock_acquire(&extents.lock);
    uint8_t state = generation_state_at((uintptr_t)pointer);
    bool is_live = state_is_live(state);
    lock_release(&extents.lock);
    return is_live ? (int)state_generation(state) : fail(EINVAL);
}

EXPORT int tenure_stats(struct tenure_statistics *statistics) {
    if (!statistics) return fail(EINVAL);
    runtime_ensure_started();
    struct collector_totals totals = collector_totals();
    struct heap_usage usage = heap_usage();
    const struct compaction_totals *merges = &totals.compaction;
    *statistics = (struct tenure_statistics){
        .reserved_bytes = usage.mapped_bytes,
        .committed_bytes =
            excess_over(usage.dirty_bytes + merges->now.shared_bytes, merges->now.merged_bytes),
        .live_bytes = usage.small_bytes + usage.large_bytes,
        .reclaimed_bytes = totals.reclaimed_bytes,
        .collections = {totals.collections[0], totals.collections[1], totals.collections[2]},
        .skipped_collections = totals.skipped,
        .pause_nanoseconds = totals.pause_nanoseconds,
        .merged_bytes = merges->now.merged_bytes,
        .merged_into_bytes = merges->now.shared_bytes,
        .pinned_large_bytes = runtime_options.compact ? usage.large_bytes : 0,
        .pinned_stack_bytes = merges->pinned_bytes[PIN_STACK],
        .pinned_protected_bytes = merges->pinned_bytes[PIN_PROTECTED],
        .pinned_io_bytes = merges->pinned_bytes[PIN_IO],
        .pinned_limit_bytes = merges->pinned_bytes[PIN_MAPPING_LIMIT],
        .moved_objects = totals.moves.moved_objects,
        .moved_bytes = totals.moves.moved_bytes,
        .pinned_objects = totals.moves.pinned_objects,
    };
    return 0;
}

static int change_roots(bool (*change)(uintptr_t, size_t), const void *start, size_t size,
                        int error) {
    if (!start || size > PTRDIFF_MAX || (uintptr_t)start + size > PTRDIFF_MAX) return fail(EINVAL);
    runtime_ensure_started();
    lock_acquire_stoppable(&collector_lock);
    bool changed = change((uintptr_t)start, size);
    lock_release_stoppable(&collector_lock);
    return changed ? 0 : fail(error);
}

EXPORT int tenure_add_roots(const void *start, size_t size) {
    return change_roots(added_roots_add, start, size, ENOMEM);
}

EXPORT int tenure_remove_roots(const void *start, size_t size) {
    return change_roots(added_roots_remove, start, size, EINVAL);
}

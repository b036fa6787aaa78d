/* The functions of <tenure.h>. */
#include <errno.h>

#include "gc/gc.h"
#include "heap/heap.h"
#include "merge/merge.h"
#include "objects/move.h"
#include "roots/added.h"
#include "runtime/runtime.h"
#include "tenure.h"
#include "world/pause.h"

static int fail(int error) {
    errno = error;
    return -1;
}

EXPORT int tenure_collect(int generation) {
    if (!runtime_collects()) return fail(ENOTSUP);
    if (generation < 0 || generation > OLDEST) return fail(EINVAL);
    return gc_collect((unsigned)generation, FOR_REQUEST) ? 0 : fail(EAGAIN);
}

EXPORT int tenure_compact(void) {
    if (!runtime_collects() && !process_options.compact) return fail(ENOTSUP);
    bool is_complete = !runtime_collects() || gc_collect(OLDEST, FOR_COMPACTION);
    heap_trim(0);
    if (process_options.compact) is_complete &= !merge_run();
    return is_complete ? 0 : fail(EAGAIN);
}

EXPORT int tenure_generation(const void *pointer) {
    if (!runtime_collects()) return fail(ENOTSUP);
    /* No arena can be deleted while this lock is held, once it has been seen in the tables. */
    lock_acquire(&extents.lock);
    uint8_t state = block_state(block_holding((uintptr_t)pointer));
    bool is_live = state_is_live(state);
    lock_release(&extents.lock);
    return is_live ? (int)state_generation(state) : fail(EINVAL);
}

EXPORT int tenure_stats(struct tenure_statistics *statistics) {
    if (!statistics) return fail(EINVAL);
    runtime_mode();
    struct gc_totals totals = cycle_totals();
    struct heap_usage usage = heap_usage();
    struct segment_totals merges = {0};
    if (process_options.compact) {
        pause_lock_acquire();
        merges = segments_totals();
        pause_lock_release();
    }
    *statistics = (struct tenure_statistics){
        .reserved_bytes = usage.mapped_bytes,
        .committed_bytes =
            excess_over(usage.dirty_bytes + merges.shared_bytes, merges.merged_bytes),
        .live_bytes = usage.small_bytes + usage.large_bytes,
        .reclaimed_bytes = totals.reclaimed_bytes,
        .collections = {totals.collections[0], totals.collections[1], totals.collections[2]},
        .skipped_collections = totals.skipped,
        .pause_nanoseconds = totals.pause_nanoseconds,
        .merged_bytes = merges.merged_bytes,
        .merged_into_bytes = merges.shared_bytes,
        .pinned_large_bytes = process_options.compact ? usage.large_bytes : 0,
        .pinned_stack_bytes = merges.unmerged_bytes[OBSTACLE_STACK],
        .pinned_protected_bytes = merges.unmerged_bytes[OBSTACLE_PROTECTED],
        .pinned_io_bytes = merges.unmerged_bytes[OBSTACLE_IO],
        .pinned_limit_bytes = merges.unmerged_bytes[OBSTACLE_MAPPINGS],
        .moved_objects = move_totals.moved_objects,
        .moved_bytes = move_totals.moved_bytes,
        .pinned_objects = move_totals.pinned_objects,
    };
    return 0;
}

static int change_roots(bool (*change)(uintptr_t, size_t), const void *start, size_t size,
                        int error) {
    if (!start || size > PTRDIFF_MAX || (uintptr_t)start + size > PTRDIFF_MAX) return fail(EINVAL);
    runtime_mode();
    pause_lock_acquire();
    bool changed = change((uintptr_t)start, size);
    pause_lock_release();
    return changed ? 0 : fail(error);
}

EXPORT int tenure_add_roots(const void *start, size_t size) {
    return change_roots(added_roots_add, start, size, ENOMEM);
}

EXPORT int tenure_remove_roots(const void *start, size_t size) {
    return change_roots(added_roots_remove, start, size, EINVAL);
}

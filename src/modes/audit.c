#include "modes/audit.h"

#include <errno.h>
#include <unistd.h>

#include "audit/frees.h"
#include "audit/near_limit.h"
#include "audit/quarantine.h"
#include "audit/rehearsal.h"
#include "heap/heap.h"
#include "modes/mode.h"
#include "modes/stateful.h"
#include "os/filter.h"
#include "os/process.h"
#include "os/signal_stack.h"
#include "profile/births.h"
#include "profile/counts.h"
#include "profile/frames.h"
#include "profile/rules.h"
#include "profile/sampling.h"
#include "profile/trace.h"

static THREAD_LOCAL struct {
    struct trace *trace; /* NULL until it has a use, and once the thread is exiting */
    uint64_t seed;       /* 0 until the thread's first block */
    bool is_own, is_exiting;
    uint8_t new_flags; /* of its next block */
    uint32_t ignore_depth;
    uint8_t early_frees; /* before its first block */
} thread;

static pthread_key_t exit_key;

static void on_thread_exit(UNUSED void *unused) {
    struct trace *trace = thread.trace;
    thread.is_exiting = true;
    thread.trace = NULL;
    trace_delete(trace);
}

bool audit_mode_prepare(void) {
    os_unwinder_load(); /* The blocks of constructors that run before ours have stacks too. */
    return frames_prepare() && rules_prepare() && counts_prepare() &&
           pthread_key_create(&exit_key, on_thread_exit) == 0;
}

void audit_mode_set_own(bool is_own) { thread.is_own = is_own; }

void audit_mode_ignore_new_blocks(bool begins) {
    if (begins || thread.ignore_depth) thread.ignore_depth += begins ? 1 : -1;
    thread.new_flags = thread.ignore_depth ? ORIGIN_IS_IGNORED : 0;
}

void audit_mode_ignore_block(uintptr_t address) {
    lock_acquire(&extents.lock);
    struct block block = block_holding(address);
    if (state_is_live(block_state(block))) origin_of(block)->flags |= ORIGIN_IS_IGNORED;
    lock_release(&extents.lock);
}

NEVER_INLINE static void welcome_thread(void) {
    thread.seed = os_random() | 1;
    os_signal_stack_give();
    pthread_setspecific(exit_key, &thread); /* may allocate */
}

static uint32_t traced_and_verified(struct trace *trace, const struct cpu_frame *caller) {
    uint32_t site = trace_site(trace, caller);
    if (process_options.verify) CHECK(site == trace_site_slowly(trace) || LOAD(sites_ran_short));
    return site;
}

NEVER_INLINE static uint32_t find_site_rarely(const struct cpu_frame *caller, bool is_welcomed) {
    /* A signal handler, or the C library, has come back into the allocator. */
    if (os_thread.critical_depth) return NO_FRAME;
    if (!os_unwinder_is_loaded())
        return os_is_own_address(caller->return_address)
                   ? NO_FRAME
                   : frames_intern_code(FRAME_OMITTED, caller->return_address - 1);
    os_critical_enter();
    struct trace *trace = thread.trace ?: trace_new();
    uint32_t site = trace ? traced_and_verified(trace, caller) : NO_FRAME;
    if (is_welcomed && !thread.is_exiting)
        thread.trace = trace;
    else
        trace_delete(trace);
    os_critical_leave();
    return site;
}

ALWAYS_INLINE uint32_t find_site(size_t size, const struct cpu_frame *caller) {
    if (UNLIKELY(!thread.seed)) welcome_thread();
    if (UNLIKELY(thread.is_own)) return FRAME_OWN;
    /* No report can follow, and libunwind makes system calls of its own. */
    if (UNLIKELY(LOAD(os_filter_bars_pauses))) return NO_FRAME;
    if (UNLIKELY(process_options.check_collect) && !os_thread.critical_depth)
        rehearsal_charge(size);
    if (!sampling_chooses(&thread.seed, process_options.sample, size)) return NO_FRAME;
    if (UNLIKELY(!thread.trace || os_thread.critical_depth || process_options.verify))
        return find_site_rarely(caller, true);
    os_critical_enter();
    uint32_t site = trace_site(thread.trace, caller);
    os_critical_leave();
    return site;
}

bool audit_mode_sees_mappings(void) {
    return process_options.mode == MODE_AUDIT && store_is_open() && !thread.is_own &&
           !os_thread.critical_depth;
}

/* An allocator of the program's own may be the caller, so nothing here may allocate. */
struct mapped_owner audit_mode_mapping_owner(bool is_accessible) {
    struct cpu_frame caller = CPU_CALLER_FRAME();
    int program_errno = errno;
    uint32_t frame = os_unwinder_is_loaded() && !LOAD(os_filter_bars_pauses)
                         ? find_site_rarely(&caller, thread.seed)
                         : NO_FRAME;
    errno = program_errno;
    return (struct mapped_owner){frame, true, is_accessible};
}

ALWAYS_INLINE struct origin new_origin(uint32_t site, enum snapshot_allocator allocator,
                                       size_t rounding) {
    return (struct origin){.flags = thread.new_flags,
                           .allocator = allocator,
                           .site = site,
                           .rounding = rounding,
                           .birth = births_next()};
}

ALWAYS_INLINE struct block small_block_at(uintptr_t start) {
    struct arena *arena = arena_at(start);
    return (struct block){start, arena->slot_bytes, NULL, arena, arena_slot_of(arena, start)};
}

/* A snapshot must never find a block without its origin, so these share a critical section with
 * taking it. */
ALWAYS_INLINE void note_allocated(struct block block, size_t size, uint32_t site,
                                  enum snapshot_allocator call) {
    struct origin origin = new_origin(site, call, block.bytes - size);
    origin_store(origin_of(block), &origin);
    counts_allocated(block.start, origin, size);
}

NEVER_INLINE static void *take_slowly(size_t size, size_t size_class, size_t alignment,
                                      uint32_t site, enum snapshot_allocator call) {
    os_critical_enter();
    void *pointer = size_class ? stateful_take_small(size_class)
                               : stateful_take_large(size + PADDING, alignment);
    if (pointer) note_allocated(block_starting_at((uintptr_t)pointer), size, site, call);
    os_critical_leave();
    if (pointer) near_limit_poll(size);
    return pointer;
}

ALWAYS_INLINE void *take_small(size_t size, uint32_t site, enum snapshot_allocator call) {
    size_t size_class = size_class_of(size + PADDING);
    bool is_zero = false;
    os_critical_enter();
    void *pointer = stateful_pop(size_class, &is_zero);
    if (LIKELY(pointer)) {
        struct block block = small_block_at((uintptr_t)pointer);
        if (!is_zero) stateful_zero(pointer, block.bytes);
        note_allocated(block, size, site, call);
    }
    os_critical_leave();
    return LIKELY(pointer) ? pointer : take_slowly(size, size_class, MIN_ALIGNMENT, site, call);
}

static void *take(size_t size, size_t size_class, size_t alignment, enum snapshot_allocator call) {
    struct cpu_frame caller = CPU_CALLER_FRAME();
    return take_slowly(size, size_class, alignment, find_site(size, &caller), call);
}

static void *allocate(size_t size, enum snapshot_allocator call) {
    if (UNLIKELY(size >= heap_large_threshold))
        return mode_allocate(&audit_mode, size, MIN_ALIGNMENT, call);
    struct cpu_frame caller = CPU_CALLER_FRAME();
    void *block = take_small(size, find_site(size, &caller), call);
    return LIKELY(block) ? block : mode_allocate(&audit_mode, size, MIN_ALIGNMENT, call);
}

/* Nothing is ever reclaimed, so a stale state is as good as a current one. */
ALWAYS_INLINE bool is_live(struct block block) { return block_state(block) >= STATE_FIRST_LIVE; }

static size_t usable_size(const struct block *block) {
    return is_live(*block) ? block->bytes - origin_of(*block)->rounding : NOT_LIVE;
}

NEVER_INLINE static void heed_flags(uintptr_t start, struct origin *origin, size_t bytes) {
    if (origin->flags & ORIGIN_IS_LINK_MAP) rules_note_unloaded(start);
    if (origin->flags & ORIGIN_WAS_UNREACHABLE)
        rehearsal_note_freed(*origin, bytes - origin->rounding);
    origin->flags = 0;
}

/* Call before a live block is freed or resized, in a critical section. */
ALWAYS_INLINE void retire(struct block block) {
    struct origin origin = *origin_of(block);
    if (UNLIKELY(origin.flags)) heed_flags(block.start, origin_of(block), block.bytes);
    counts_freed(block.start, origin, block.bytes - origin.rounding);
}

/* A thread that only frees needs a trace too. But the C library frees a few blocks after a thread's
 * last destructor, when what a welcome gives would never be taken back. */
enum { FREES_BEFORE_WELCOME = 200 };

NEVER_INLINE static uint32_t find_free_site_rarely(struct cpu_frame caller) {
    if (thread.is_own || os_thread.critical_depth || !os_unwinder_is_loaded()) return NO_FRAME;
    if (!thread.seed && !thread.is_exiting && ++thread.early_frees > FREES_BEFORE_WELCOME)
        welcome_thread();
    return find_site_rarely(&caller, thread.seed);
}

ALWAYS_INLINE uint32_t find_free_site(struct cpu_frame caller) {
    if (UNLIKELY(LOAD(os_filter_bars_pauses))) return NO_FRAME;
    if (UNLIKELY(!thread.trace || os_thread.critical_depth)) return find_free_site_rarely(caller);
    os_critical_enter();
    if (UNLIKELY(os_is_own_address(caller.return_address)))
        trace_find_caller(thread.trace, &caller);
    uintptr_t call = caller.return_address;
    uint32_t site = frees_deserve_stack(call) || process_options.free_stacks
                        ? trace_site(thread.trace, &caller)
                        : trace_call_alone(thread.trace, call);
    os_critical_leave();
    return site;
}

ALWAYS_INLINE void dispose_of(struct block block, struct cpu_frame caller, bool is_retired) {
    uint32_t site = find_free_site(caller);
    os_critical_enter();
    if (!is_retired) retire(block);
    if (LIKELY(block.arena))
        frees_note_small(block, site);
    else
        frees_note_large(block.start, *origin_of(block), site);
    os_critical_leave();
    if (UNLIKELY(!block.arena))
        stateful_release((void *)block.start);
    else if (LIKELY(LOAD(quarantine_is_over)) || !quarantine_take((void *)block.start))
        cache_free(block.arena->size_class, (void *)block.start);
}

static void dispose(void *pointer) {
    dispose_of(block_starting_at((uintptr_t)pointer), CPU_CALLER_FRAME(), true);
}

/* The pointer is another allocator's, or else this ends the process. */
NEVER_INLINE static void *pass_on(void *pointer, bool is_realloc, size_t size) {
    struct cpu_frame caller = CPU_CALLER_FRAME();
    uint32_t site = LOAD(os_filter_bars_pauses) ? NO_FRAME : find_site_rarely(&caller, thread.seed);
    frees_begin_misuse((uintptr_t)pointer, is_realloc, site);
    void *result = is_realloc ? mode_reallocate(&audit_mode, pointer, size) : NULL;
    if (!is_realloc) stateful_release(pointer);
    frees_end_misuse();
    return result;
}

static void release(void *pointer) {
    struct block block = block_starting_at((uintptr_t)pointer);
    if (LIKELY(is_live(block)))
        dispose_of(block, CPU_CALLER_FRAME(), false);
    else if (pointer)
        pass_on(pointer, false, 0);
}

static bool resize(const struct block *block, size_t size) {
    if (block->arena && !LOAD(quarantine_is_over)) return false;
    struct cpu_frame caller = CPU_CALLER_FRAME();
    uint32_t site = find_site(size, &caller);
    size_t old_size = usable_size(block);

    os_critical_enter();
    bool resized = block->arena || large_resize_in_place(block->large, size + PADDING, true);
    if (resized) {
        size_t bytes = block->large ? extent_size(block->large) : block->bytes;
        /* Should the block grow again, it must not find its old pointers. */
        if (size < old_size)
            memset((char *)block->start + size, 0, min_size(old_size, bytes) - size);
        *origin_of(*block) = new_origin(site, BY_REALLOC, bytes - size);
    }
    os_critical_leave();
    return resized;
}

/* For a block that has been retired already. */
static const struct mode resizing_mode = {.allocate = allocate,
                                          .release = dispose,
                                          .padding = PADDING,
                                          .keeps_exact_sizes = true,
                                          .usable_size = usable_size,
                                          .resize = resize};

NEVER_INLINE static void count_in_place(void *pointer, bool has_failed) {
    struct block block = block_starting_at((uintptr_t)pointer);
    struct origin origin = *origin_of(block);
    os_critical_enter();
    if (!has_failed)
        counts_allocated(block.start, origin, usable_size(&block));
    else if (origin.site != FRAME_OWN)
        counts_add_slowly(~block.start, origin.site, origin.allocator, usable_size(&block),
                          COUNT_RESTORED);
    os_critical_leave();
}

/* The old block is counted out first, so that the peak never has both. */
static void *reallocate(void *pointer, size_t size) {
    if (!pointer) return allocate(size, BY_REALLOC);
    struct block block = block_starting_at((uintptr_t)pointer);
    if (UNLIKELY(!is_live(block))) return pass_on(pointer, true, size);
    /* Its pages may be moved, and so never come to be released. */
    if (block.large)
        frees_note_large(block.start, *origin_of(block), find_free_site(CPU_CALLER_FRAME()));
    os_critical_enter();
    retire(block);
    os_critical_leave();
    /* The commonest case is done here, where no trace has frames of ours to leave. */
    struct cpu_frame caller = CPU_CALLER_FRAME();
    bool is_outgrown = size >= block.bytes && size < heap_large_threshold;
    void *result = is_outgrown ? take_small(size, find_site(size, &caller), BY_REALLOC) : NULL;
    if (result) {
        memcpy(result, pointer, usable_size(&block));
        dispose_of(block, caller, true);
        return result;
    }
    result = mode_reallocate(&resizing_mode, pointer, size);
    if (size && (!result || result == pointer)) count_in_place(pointer, !result);
    if (result == pointer && size > block.bytes) near_limit_poll(size - block.bytes);
    return result;
}

const struct mode audit_mode = {allocate,
                                release,
                                reallocate,
                                PADDING,
                                .keeps_exact_sizes = true,
                                .take = take,
                                .usable_size = usable_size,
                                .resize = resize};

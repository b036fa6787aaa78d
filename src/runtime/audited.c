#include "runtime/audited.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "audit/births.h"
#include "audit/frames.h"
#include "audit/quarantine.h"
#include "audit/rehearsal.h"
#include "audit/rules.h"
#include "audit/sampling.h"
#include "audit/trace.h"
#include "heap/heap.h"
#include "heap/metadata.h"
#include "os/area.h"
#include "os/message.h"
#include "os/process.h"
#include "runtime/blocks.h"
#include "runtime/collected.h"
#include "runtime/fatal_signals.h"
#include "runtime/runtime.h"

static THREAD_LOCAL struct {
    struct trace *trace; /* NULL until it has a use, and once the thread is exiting */
    uint64_t seed;       /* 0 until the thread's first block */
    bool is_own, is_exiting;
    bool is_reallocating;
} thread;

static pthread_key_t exit_key;

static void on_thread_exit(void *unused) {
    (void)unused;
    struct trace *trace = thread.trace;
    thread.is_exiting = true;
    thread.trace = NULL;
    if (trace) metadata_free(trace, trace_bytes());
    fatal_signals_take_stack();
}

bool audited_prepare(void) {
    return frames_prepare() && rules_prepare() &&
           pthread_key_create(&exit_key, on_thread_exit) == 0;
}

void audited_set_own(bool is_own) { thread.is_own = is_own; }

NEVER_INLINE static void welcome_thread(void) {
    thread.seed = os_random() | 1;
    fatal_signals_give_stack();
    pthread_setspecific(exit_key, &thread); /* may allocate */
}

static bool is_in_object_of(uintptr_t address, uintptr_t other) {
    struct dl_find_object object;
    return _dl_find_object((void *)other, &object) == 0 &&
           address >= (uintptr_t)object.dlfo_map_start && address < (uintptr_t)object.dlfo_map_end;
}

/* Other libraries' constructors run before ours, and their blocks should have stacks too. dlopen is
 * safe once the C library is ready, unless it or the loader is the caller. */
static bool load_unwinder_early(uintptr_t caller) {
    static bool has_tried;
    if (has_tried || !environ || !__libc_single_threaded || os_thread.critical_depth ||
        modules_is_own(caller) || is_in_object_of(caller, (uintptr_t)&getauxval) ||
        is_in_object_of(caller, _r_debug.r_brk))
        return false;
    has_tried = true;
    int program_errno = errno;
    thread.is_own = true;
    bool is_loaded = os_unwinder_load();
    thread.is_own = false;
    errno = program_errno;
    return is_loaded;
}

static uint32_t traced_and_verified(struct trace *trace, const struct cpu_frame *caller) {
    uint32_t site = trace_site(trace, caller);
    if (runtime_options.verify) CHECK(site == trace_site_slowly(trace) || LOAD(sites_ran_short));
    return site;
}

NEVER_INLINE static uint32_t find_site_rarely(const struct cpu_frame *caller) {
    /* A signal handler, or the C library, has come back into the allocator. */
    if (os_thread.critical_depth) return NO_FRAME;
    if (!os_unwinder_is_loaded() && !load_unwinder_early(caller->return_address))
        return modules_is_own(caller->return_address)
                   ? NO_FRAME
                   : frames_intern_code(FRAME_OMITTED, caller->return_address - 1);
    os_critical_enter();
    struct trace *trace = thread.trace;
    if (!trace && (trace = metadata_allocate(trace_bytes()))) trace_init(trace);
    uint32_t site = trace ? traced_and_verified(trace, caller) : NO_FRAME;
    if (!thread.is_exiting)
        thread.trace = trace;
    else if (trace)
        metadata_free(trace, trace_bytes());
    os_critical_leave();
    return site;
}

ALWAYS_INLINE uint32_t find_site(size_t size, const struct cpu_frame *caller) {
    if (UNLIKELY(!thread.seed)) welcome_thread();
    if (UNLIKELY(thread.is_own)) return FRAME_OWN;
    if (UNLIKELY(runtime_options.check_collect) && !os_thread.critical_depth)
        rehearsal_charge(&runtime_options, size);
    if (!sampling_chooses(&thread.seed, runtime_options.sample, size)) return NO_FRAME;
    if (UNLIKELY(!thread.trace || os_thread.critical_depth || runtime_options.verify))
        return find_site_rarely(caller);
    os_critical_enter();
    uint32_t site = trace_site(thread.trace, caller);
    os_critical_leave();
    return site;
}

ALWAYS_INLINE struct record new_record(uint32_t site, enum snapshot_allocator allocator,
                                       size_t slack) {
    return (struct record){
        .allocator = allocator, .site = site, .slack = slack, .birth = births_next()};
}

/* A snapshot must never find a block without its record. */
ALWAYS_INLINE void *take_small(size_t size, size_t size_class, uint32_t site,
                               enum snapshot_allocator allocator) {
    struct record record = new_record(site, allocator, class_slot_bytes[size_class] - size);
    os_critical_enter();
    void *block = collected_take_small(size_class);
    if (LIKELY(block)) {
        const struct arena *arena = arena_at((uintptr_t)block);
        *record_of_slot(arena, arena_slot_of(arena, (uintptr_t)block)) = record;
    }
    os_critical_leave();
    return block;
}

void *audited_take(size_t size, size_t size_class, size_t alignment, bool zeroed) {
    enum snapshot_allocator allocator = thread.is_reallocating       ? BY_REALLOC
                                        : zeroed                     ? BY_CALLOC
                                        : alignment != MIN_ALIGNMENT ? BY_MEMALIGN
                                                                     : BY_MALLOC;
    struct cpu_frame caller = CPU_CALLER_FRAME();
    uint32_t site = find_site(size, &caller);
    if (size_class) return take_small(size, size_class, site, allocator);
    os_critical_enter();
    void *block = collected_take_large(size + PADDING, alignment);
    if (block) {
        struct extent *extent = large_block_at((uintptr_t)block);
        *record_of_large(extent) = new_record(site, allocator, extent_size(extent) - size);
    }
    os_critical_leave();
    return block;
}

void *audited_malloc(size_t size) {
    if (UNLIKELY(size >= heap_large_threshold)) return block_allocate(size, MIN_ALIGNMENT, false);
    struct cpu_frame caller = CPU_CALLER_FRAME();
    void *block =
        take_small(size, size_class_of(size + PADDING), find_site(size, &caller), BY_MALLOC);
    return LIKELY(block) ? block : block_allocate(size, MIN_ALIGNMENT, false);
}

NEVER_INLINE static void heed_flags(uintptr_t address, struct record *record, size_t bytes) {
    os_critical_enter();
    if (record->flags & RECORD_IS_LINK_MAP) rules_note_unloaded(address);
    if (record->flags & RECORD_WAS_UNREACHABLE)
        rehearsal_note_freed(&runtime_options, *record, bytes - record->slack);
    record->flags = 0;
    os_critical_leave();
}

void audited_free(void *block) {
    size_t bytes;
    struct record *record = record_find((uintptr_t)block, &bytes);
    if (LIKELY(record) && UNLIKELY(record->flags)) heed_flags((uintptr_t)block, record, bytes);
    bool is_small = record && LOAD(*space_class((uintptr_t)block));
    if (is_small && UNLIKELY(!LOAD(quarantine_is_over)) && quarantine_take(block)) return;
    if (!is_small || !collected_free_small(block)) block_free(block);
}

size_t audited_size(void *block) {
    size_t bytes;
    const struct record *record = record_find((uintptr_t)block, &bytes);
    return record ? bytes - record->slack : 0;
}

static bool resize_in_place(char *block, struct record *record, size_t bytes, size_t size) {
    struct extent *large =
        LOAD(*space_class((uintptr_t)block)) ? NULL : large_block_at((uintptr_t)block);
    if (size >= OS_HEAP_ROOM || (large != NULL) != (size >= heap_large_threshold) ||
        (!large &&
         (!LOAD(quarantine_is_over) || size + PADDING > bytes || slot_is_wasteful(bytes, size))))
        return false;
    struct cpu_frame caller = CPU_CALLER_FRAME();
    uint32_t site = find_site(size, &caller);
    size_t old_size = bytes - record->slack;
    os_critical_enter();
    bool resized = !large || large_resize_in_place(large, size + PADDING, true);
    if (resized) {
        if (large) bytes = extent_size(large);
        /* Should the block grow again, it must not find its old pointers. */
        if (size < old_size) memset(block + size, 0, min_size(old_size, bytes) - size);
        *record = new_record(site, BY_REALLOC, bytes - size);
    }
    os_critical_leave();
    return resized;
}

void *audited_reallocate(void *block, size_t size) {
    size_t bytes = 0;
    struct record *record = record_find((uintptr_t)block, &bytes);
    if (record->flags) heed_flags((uintptr_t)block, record, bytes);
    if (resize_in_place(block, record, bytes, size)) return block;

    size_t old_size = bytes - record->slack;
    int program_errno = errno;
    thread.is_reallocating = true;
    void *moved = block_allocate(size, MIN_ALIGNMENT, false);
    thread.is_reallocating = false;
    if (!moved) {
        if (size > old_size) return NULL;
        errno = program_errno;
        return block; /* Shrinking never fails. */
    }
    if (size > old_size && old_size >= heap_large_threshold) {
        os_critical_enter();
        large_move(large_block_at((uintptr_t)block), large_block_at((uintptr_t)moved),
                   size + PADDING);
        os_critical_leave();
    } else {
        memcpy(moved, block, min_size(old_size, size));
        audited_free(block);
    }
    return moved;
}

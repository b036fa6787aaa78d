#include "audit/live_roots.h"

#include "base/sort.h"
#include "os/area.h"
#include "os/process.h"
#include "os/side_stack.h"
#include "os/thread_block.h"
#include "os/unwinder.h"
#include "profile/frames.h"
#include "profile/trace.h"

/* Where a thread's own frames begin, and the stack that it was born with. */
struct thread_view {
    uintptr_t stack_start, stack_end;
    uintptr_t live_start; /* the lowest byte of that stack in use */
    struct os_frame innermost;
    bool is_in_call; /* it came to us by a call, so only the saved registers matter */
};

static struct thread_view *views;
static struct live_roots *live;

/* Ranges that hold no roots: keys are starts, and values are ends. */
static struct sort_item *dead;
static size_t dead_count, dead_passed;
static bool is_in_globals;
static struct os_thread_memo memo;

static void add_dead(uintptr_t start, uintptr_t end) {
    if (start >= end || !os_area_grow(AREA_DEAD_RANGES, (dead_count + 1) * sizeof *dead)) return;
    dead[dead_count++] = (struct sort_item){start, end};
}

static const ucontext_t *context_of(size_t thread) {
    return !thread && live->interrupted ? live->interrupted
                                        : live->roots.world.threads[thread].context;
}

struct frame_walk {
    struct thread_view *view;
    uint32_t thread;
    bool is_skipping, has_left_exit, is_coroutine;
};

static bool visit_frame(const struct os_frame *frame, void *argument) {
    struct frame_walk *walk = argument;
    struct thread_view *view = walk->view;
    if (walk->is_skipping) {
        view->innermost = *frame;
        view->live_start = view->stack_end;
        walk->is_skipping = os_is_own_address(frame->code);
    }
    if (frame->stack_pointer >= view->stack_start)
        view->live_start = min_size(view->live_start, frame->stack_pointer);
    /* A stack in a block keeps that block. */
    leaks_note_root((struct root){0, ROOT_REGISTER, walk->thread}, frame->stack_pointer, true);
    walk->is_coroutine = frame->code + 1 == cpu_coroutine_return_address();
    if (view->is_in_call && !walk->has_left_exit && frame->code >= live->exit_start &&
        frame->code < live->exit_end)
        walk->is_skipping = walk->has_left_exit = true;
    return true;
}

static void read_thread_block(void *argument) {
    struct thread_view *view = argument;
    struct os_thread_block block = os_thread_block_read(view->stack_end);
    leaks_note_root((struct root){view->stack_end, ROOT_MAPPING, 0}, block.storage_table, true);
    view->stack_start = block.stack_start;
}

static void find_own_stack(size_t thread) {
    struct thread_view *view = &views[thread];
    view->stack_end = live->roots.world.threads[thread].thread_pointer;
    os_try(read_thread_block, view);
    if (view->stack_start) return;
    const struct mapping *initial = os_mappings_find(&live->roots.mappings, os_initial_stack());
    view->stack_start = initial ? initial->start : 0;
    view->stack_end = initial ? initial->end : 0;
}

static void find_live_stack(uint32_t thread) {
    struct thread_view *view = &views[thread];
    const ucontext_t *context = context_of(thread);
    find_own_stack(thread);
    view->is_in_call = !thread && !live->interrupted;
    view->live_start = view->stack_end;
    view->innermost.stack_pointer = cpu_stack_pointer(context);
    struct frame_walk walk = {view, thread, .is_skipping = view->is_in_call};
    os_unwind(context, visit_frame, &walk);

    size_t red_zone = view->is_in_call || cpu_is_in_system_call(context) ? 0 : CPU_RED_ZONE_BYTES;
    /* From a coroutine there is no telling how much of the thread's own stack is in use. */
    if (view->live_start == view->stack_end || walk.is_coroutine)
        view->live_start = view->stack_start;
    else
        view->live_start -= red_zone;
    add_dead(view->stack_start, view->live_start);

    uintptr_t spare = (uintptr_t)context->uc_stack.ss_sp, in_use = view->innermost.stack_pointer;
    size_t spare_bytes = context->uc_stack.ss_size;
    leaks_note_root((struct root){0, ROOT_REGISTER, thread}, spare, true);
    add_dead(spare, in_use - spare < spare_bytes ? in_use - red_zone : spare + spare_bytes);
}

static void scan_registers(size_t thread) {
    uintptr_t values[CPU_MAX_REGISTER_WORDS];
    const struct thread_view *view = &views[thread];
    const uintptr_t *words = view->is_in_call ? view->innermost.saved : values;
    size_t count =
        view->is_in_call ? CPU_SAVED_REGISTERS : cpu_live_registers(context_of(thread), values);
    while (count--)
        leaks_note_root((struct root){0, ROOT_REGISTER, (uint32_t)thread}, words[count], false);
}

struct stack_search {
    struct range_visitor visitor;
    uintptr_t at, end;
};

static void note_if_exited(const struct stack_search *search) {
    const struct world *world = &live->roots.world;
    for (size_t thread = 0; thread < world->count; thread++)
        if (world->threads[thread].context && world->threads[thread].thread_pointer == search->at)
            return;
    struct os_thread_block block = os_thread_block_read(search->at);
    enum os_thread_fate fate =
        block.stack_start ? os_thread_fate_of(search->at, &memo) : THREAD_FORGOTTEN;
    if (fate == THREAD_FORGOTTEN) return;
    leaks_note_root((struct root){0, ROOT_THREAD_LOCAL, 0}, block.storage_table, true);
    /* Until it is joined, the thread block holds the thread's result. */
    add_dead(block.stack_start, fate == THREAD_UNJOINED ? search->at : block.stack_end);
}

static void search_for_thread_blocks(void *argument) {
    struct stack_search *search = argument;
    for (; search->at < search->end; search->at += OS_THREAD_BLOCK_ALIGNMENT)
        if (os_thread_block_is_at(search->at)) note_if_exited(search);
}

static void search_pages(struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    struct stack_search *search = (struct stack_search *)visitor;
    search->end = end;
    for (search->at = start; os_try(search_for_thread_blocks, search);)
        search->at = align_down(search->at, PAGE_BYTES) + PAGE_BYTES;
}

static void find_exited_threads(const struct mapping *mapping, uintptr_t start, uintptr_t end) {
    struct stack_search search = {{search_pages}, 0, 0};
    if (mapping->writable) roots_visit_pages(mapping, start, end, &search.visitor);
}

/* Ranges come in address order, so the dead ones are passed once. */
static void scan_pages(UNUSED struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    for (; dead_passed < dead_count && dead[dead_passed].key < end; dead_passed++) {
        leaks_scan_root(ROOT_MAPPING, start, dead[dead_passed].key);
        start = max_size(start, dead[dead_passed].value);
        if (start > end) return;
    }
    leaks_scan_root(ROOT_MAPPING, start, end);
}

static void scan_memory(const struct mapping *mapping, uintptr_t start, uintptr_t end) {
    if (modules_contain(mapping->start) == is_in_globals)
        roots_visit_pages(mapping, start, end, &(struct range_visitor){scan_pages});
}

static void scan_added(UNUSED struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    leaks_note_root((struct root){start, ROOT_ADDED, 0}, start, true);
    leaks_scan_root(ROOT_ADDED, start, end);
}

static void scan_in_flight(UNUSED struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    leaks_scan_root(ROOT_KERNEL, start, end);
}

static void note_kernel_value(uintptr_t value) {
    leaks_note_root((struct root){0, ROOT_KERNEL, 0}, value, false);
}

static void note_reference(uintptr_t address, UNUSED bool pins) {
    leaks_note_root((struct root){0, ROOT_ADDED, 0}, address, true);
}

/* Last, so that a block is said to be ignored only if nothing else keeps it. */
static void note_ignored_blocks(void) {
    leaks_follow_roots();
    for (size_t number = 0; number < census.numbers; number++) {
        if (census.verdicts[number] == VERDICT_FREE || census.verdicts[number] == LEAK_REACHABLE)
            continue;
        struct census_block block = census_block(number);
        if (block.origin.flags & ORIGIN_IS_IGNORED)
            leaks_note_root((struct root){0, ROOT_IGNORED, 0}, block.start, true);
    }
}

static void find_dead_ranges(void) {
    const struct roots *roots = &live->roots;
    dead = os_area_start(AREA_DEAD_RANGES);
    dead_count = 0;
    memo = (struct os_thread_memo){0};
    add_dead((uintptr_t)__ehdr_start, (uintptr_t)_end);
    for (uint32_t thread = 0; thread < roots->world.count; thread++)
        if (roots->world.threads[thread].context) find_live_stack(thread);
    roots_visit_memory(roots, find_exited_threads, NULL);
    sort_items(dead, dead_count);
}

const char *live_roots_scan(struct live_roots *scanned) {
    live = scanned;
    if (!(views = census_scratch(live->roots.world.count, sizeof *views)))
        return "no memory for the roots";
    find_dead_ranges();
    /* Globals go first and to the end, or a stale word on a stack would be named for its shorter
     * path. */
    is_in_globals = true;
    dead_passed = 0;
    roots_visit_memory(&live->roots, scan_memory, NULL);
    leaks_follow_roots();
    is_in_globals = false;
    dead_passed = 0;
    struct root_visitor visitor = {
        .memory = scan_memory,
        .thread = scan_registers,
        .declared_range = {scan_added},
        .kernel_data = {scan_in_flight},
        .kernel_value = note_kernel_value,
        .reference = note_reference,
        .generation = EVERY_GENERATION,
    };
    const char *failure = roots_visit(&live->roots, &visitor);
    if (arenas_keep_origins) note_ignored_blocks();
    return failure;
}

/* Gathers the frame that holds an address, and its callers. */
struct holder_walk {
    uintptr_t address;
    uintptr_t codes[TRACE_CUT_DEPTH];
    size_t count;
};

static bool gather_frame(const struct os_frame *frame, void *argument) {
    struct holder_walk *walk = argument;
    if (frame->stack_pointer <= walk->address) walk->count = 0;
    walk->codes[walk->count++] = frame->code;
    return walk->count < COUNT_OF(walk->codes);
}

static uint32_t frame_holding(const ucontext_t *context, uintptr_t address) {
    struct holder_walk walk = {.address = address};
    os_unwind(context, gather_frame, &walk);
    uint32_t frame = walk.count == COUNT_OF(walk.codes) ? FRAME_OMITTED : NO_FRAME;
    while (walk.count--) frame = frames_intern_code(frame, walk.codes[walk.count]);
    return frame;
}

static bool describe_in_thread(size_t index, const struct root *root, struct snapshot_path *path) {
    const struct stopped_thread *thread = &live->roots.world.threads[index];
    const struct thread_view *view = &views[index];

    if (root->kind == ROOT_REGISTER) {
        if (root->thread != index) return false;
        path->frame = frame_holding(context_of(index), view->innermost.stack_pointer);
    } else if (os_thread_storage_holds(thread->thread_pointer, root->address)) {
        path->root = ROOT_THREAD_LOCAL;
    } else if (root->address >= view->live_start && root->address < view->stack_end) {
        path->root = ROOT_STACK;
        path->frame = frame_holding(context_of(index), root->address);
    } else {
        return false;
    }
    path->thread = (uint32_t)world_thread_id(thread);
    return true;
}

const char *live_roots_describe(const struct root *root, struct snapshot_path *path) {
    path->root = root->kind;
    if (root->kind != ROOT_MAPPING && root->kind != ROOT_REGISTER) return "";
    if ((path->module = modules_find(root->address))) {
        path->root = ROOT_GLOBAL;
        path->offset = root->address - modules[path->module].bias;
        return "";
    }
    for (size_t index = 0; index < live->roots.world.count; index++)
        if (live->roots.world.threads[index].context && describe_in_thread(index, root, path))
            return "";
    const struct mapping *mapping = os_mappings_find(&live->roots.mappings, root->address);
    if (!mapping) return "";
    path->mapping_start = mapping->start;
    path->offset = root->address - mapping->start;
    return os_mapping_name(mapping);
}

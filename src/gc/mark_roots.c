#include "gc/mark_roots.h"

#include "gc/mark_phase.h"
#include "gc/remembered.h"
#include "heap/block.h"
#include "os/unwinder.h"

static const struct roots *visited;
static const struct mapping *last_file_stack;
static bool is_tracking;

static bool is_young_collection(void) { return generations.collected < OLDEST; }

static void mark_memory(const struct mapping *mapping, uintptr_t start, uintptr_t end) {
    if (mapping->kind == MAPPING_PRIVATE)
        remembered_mark_roots(start, end,
                              is_young_collection() && is_tracking && mapping->writable);
    else
        roots_visit_pages(mapping, start, end, &mark_range_visitor);
}

static void mark_old_blocks(UNUSED const struct mapping *mapping, uintptr_t start, uintptr_t end) {
    if (is_young_collection()) remembered_mark_heap(start, end, is_tracking);
}

void mark_from_memory(const struct roots *roots, bool tracking) {
    is_tracking = tracking;
    roots_visit_memory(roots, mark_memory, mark_old_blocks);
}

static bool could_be_file_stack(const struct mapping *mapping) {
    return mapping->kind == MAPPING_SHARED_FILE && mapping->writable;
}

/* Keeps whatever holds a stack: a block, or a mapping that would not be scanned otherwise. */
static void mark_stack_at(uintptr_t address) {
    mark_address(address);
    const struct mapping *mapping = os_mappings_find(&visited->mappings, address);
    if (!mapping || !could_be_file_stack(mapping) || mapping == last_file_stack) return;
    last_file_stack = mapping;
    mark_range(mapping->start, mapping->end);
}

static bool mark_frame(const struct os_frame *frame, UNUSED void *unused) {
    mark_stack_at(frame->stack_pointer);
    return true;
}

/* A stack in a block is also found through the stack pointers saved in signal frames. So a young
 * collection spends time on a walk only where it could lead from one stack to another. */
static bool is_on_signal_stack(const ucontext_t *context) {
    const stack_t *stack = &context->uc_stack;
    return cpu_stack_pointer(context) - (uintptr_t)stack->ss_sp < stack->ss_size;
}

static void mark_thread(size_t index) {
    const struct stopped_thread *thread = &visited->world.threads[index];
    mark_stack_at((uintptr_t)thread->context);
    mark_stack_at(thread->thread_pointer);
    mark_address((uintptr_t)thread->context->uc_stack.ss_sp);
    if (!is_young_collection() || is_on_signal_stack(thread->context))
        os_unwind(thread->context, mark_frame, NULL);
    else
        mark_stack_at(cpu_stack_pointer(thread->context));
}

static void mark_added(UNUSED struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    mark_address(start); /* A range inside a block keeps the block too. */
    mark_range(start, end);
}

bool points_to_young(uintptr_t value) {
    uint8_t state = block_state(block_holding(cpu_untagged(value)));
    return state >= STATE_FIRST_LIVE && state_generation(state) < OLDEST;
}

const char *mark_from_roots(const struct roots *roots, bool tracking) {
    visited = roots;
    last_file_stack = NULL;
    is_tracking = tracking;
    struct root_visitor visitor = {
        .memory = mark_memory,
        .heap = mark_old_blocks,
        .thread = mark_thread,
        .declared_range = {mark_added},
        .kernel_data = mark_range_visitor,
        .kernel_value = mark_address,
        .reference = mark_reference,
        .generation = is_young_collection() ? generations.collected : EVERY_GENERATION,
        .is_young = points_to_young,
    };
    return roots_visit(roots, &visitor);
}

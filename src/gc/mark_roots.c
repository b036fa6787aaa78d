#include "gc/mark_roots.h"

#include "gc/mark_phase.h"
#include "gc/remembered.h"
#include "os/unwinder.h"

static const struct roots *visited;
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

static bool mark_frame(const struct os_frame *frame, UNUSED void *unused) {
    mark_address(frame->stack_pointer);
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
    mark_address((uintptr_t)thread->context);
    mark_address(thread->thread_pointer);
    mark_address((uintptr_t)thread->context->uc_stack.ss_sp);
    if (!is_young_collection() || is_on_signal_stack(thread->context))
        os_unwind(thread->context, mark_frame, NULL);
    else
        mark_address(cpu_stack_pointer(thread->context));
}

static void mark_added(UNUSED struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    mark_address(start); /* A range inside a block keeps the block too. */
    mark_range(start, end);
}

const char *mark_from_roots(struct roots *roots, bool tracking) {
    visited = roots;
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
    };
    return roots_visit(roots, &visitor);
}

/* Data segments, stacks, thread-local storage and the registers that a stop saved are all just
 * mappings of the program's, so none needs finding by name. */
#include "gc/roots.h"

#include "gc/added_roots.h"
#include "gc/finalizers.h"
#include "gc/handles.h"
#include "gc/kernel_roots.h"
#include "gc/mark.h"
#include "gc/remembered.h"
#include "os/area.h"
#include "os/unwinder.h"

static const struct mappings *known_mappings;
static const struct mapping *last_file_stack;

/* The end of the stretch from `start` that is all heap, or all not. Others may map its holes. */
static uintptr_t end_of_stretch(uintptr_t start, uintptr_t end, bool *is_heap) {
    *is_heap = space_contains(start) && space_chunk(start)->mapped;
    if (!space_contains(start)) return start < space.base ? min_size(end, space.base) : end;
    do start = align_down(start, CHUNK_BYTES) + CHUNK_BYTES;
    while (start < end && space_contains(start) && space_chunk(start)->mapped == *is_heap);
    return min_size(start, end);
}

static void mark_private(const struct mapping *mapping, bool tracking) {
    bool young = generations.collected < OLDEST, is_heap;
    uintptr_t start = mapping->start + os_area_bytes_from(mapping->start);
    for (uintptr_t end; start < mapping->end; start = end) {
        end = end_of_stretch(start, mapping->end, &is_heap);
        if (!is_heap)
            remembered_mark_roots(start, end, young && tracking && mapping->writable);
        else if (young)
            remembered_mark_heap(start, end, tracking);
    }
}

void roots_mark_memory(const struct roots *roots) {
    for (size_t index = 0; index < roots->mappings.count; index++) {
        const struct mapping *mapping = &roots->mappings.list[index];
        if (mapping->kind == MAPPING_PRIVATE)
            mark_private(mapping, roots->tracking);
        else
            roots_visit_mapping(mapping, &mark_range_visitor);
    }
}

void roots_visit_mapping(const struct mapping *mapping, struct range_visitor *visitor) {
    if (mapping->kind == MAPPING_SHARED_MEMORY)
        os_pages_visit_shared(mapping->start, mapping->end, visitor);
    if (mapping->kind != MAPPING_PRIVATE) return;
    bool is_heap;
    uintptr_t start = mapping->start + os_area_bytes_from(mapping->start);
    for (uintptr_t end; start < mapping->end; start = end) {
        end = end_of_stretch(start, mapping->end, &is_heap);
        if (!is_heap) os_pages_visit_private(start, end, visitor);
    }
}

static bool could_be_file_stack(const struct mapping *mapping) {
    return mapping->kind == MAPPING_SHARED_FILE && mapping->writable;
}

/* Keeps whatever holds a stack: a block, or a mapping that would not be scanned otherwise. */
static void mark_stack_at(uintptr_t address) {
    mark_address(address);
    const struct mapping *mapping = os_mappings_find(known_mappings, address);
    if (!mapping || !could_be_file_stack(mapping) || mapping == last_file_stack) return;
    last_file_stack = mapping;
    mark_range(mapping->start, mapping->end);
}

static bool mark_frame(const struct os_frame *frame, void *unused) {
    (void)unused;
    mark_stack_at(frame->stack_pointer);
    return true;
}

/* A stack in a block is also found through the stack pointers saved in signal frames. So a young
 * collection spends time on a walk only where it could lead from one stack to another. */
static bool is_on_signal_stack(const ucontext_t *context) {
    const stack_t *stack = &context->uc_stack;
    return cpu_stack_pointer(context) - (uintptr_t)stack->ss_sp < stack->ss_size;
}

static void mark_thread(const struct stopped_thread *thread) {
    mark_stack_at((uintptr_t)thread->context);
    mark_stack_at(thread->thread_pointer);
    mark_address((uintptr_t)thread->context->uc_stack.ss_sp);
    if (generations.collected == OLDEST || is_on_signal_stack(thread->context))
        os_unwind(thread->context, mark_frame, NULL);
    else
        mark_stack_at(cpu_stack_pointer(thread->context));
}

static void mark_added(struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    (void)visitor;
    mark_address(start); /* A range inside a block keeps the block too. */
    mark_range(start, end);
}

const char *roots_mark(const struct roots *roots) {
    known_mappings = &roots->mappings;
    last_file_stack = NULL;
    bool signals_are_pending = false;
    for (size_t index = 0; index < roots->world.count; index++) {
        const struct stopped_thread *thread = &roots->world.threads[index];
        if (!thread->context) continue;
        mark_thread(thread);
        signals_are_pending |= thread->has_pending_signals;
    }
    const char *failure = kernel_roots_mark(signals_are_pending);
    if (failure) return failure;
    added_roots_visit(&(struct range_visitor){mark_added});
    handles_mark();
    finalizers_mark_queue();
    roots_mark_memory(roots);
    return NULL;
}

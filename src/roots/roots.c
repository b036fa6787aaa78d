/* Data segments, stacks, thread-local storage and the registers that a stop saved are all just
 * mappings of the program's, so none needs finding by name. */
#include "roots/roots.h"

#include "heap/space.h"
#include "os/area.h"
#include "os/lock.h"
#include "os/side_stack.h"
#include "os/unwinder.h"
#include "roots/added.h"
#include "roots/kernel.h"

static void (*visit_references)(struct root_visitor *visitor);

void roots_set_references(void (*visit)(struct root_visitor *visitor)) { visit_references = visit; }

const char *roots_examine(const ucontext_t *caller, struct roots *roots,
                          void (*work)(void *argument), void *argument) {
    const char *failure = world_stop(caller, &roots->world);
    if (failure) return failure;
    os_pages_prepare();
    roots->unseen = os_mappings_read(&roots->mappings);
    if (!roots->mappings.count) failure = roots->unseen;
    if (!failure && !os_faults_catch()) failure = "cannot install a fault handler";
    if (!failure) {
        work(argument);
        os_faults_restore();
    }
    world_resume();
    return failure;
}

/* The end of the stretch from `start` that is all heap, or all not. Others may map its holes. */
static uintptr_t end_of_stretch(uintptr_t start, uintptr_t end, bool *is_heap) {
    *is_heap = space_is_mapped(start);
    return space_find_mapped(start, end, !*is_heap);
}

void roots_visit_memory(const struct roots *roots, roots_memory_visitor *memory,
                        roots_memory_visitor *heap) {
    for (size_t index = 0; index < roots->mappings.count; index++) {
        const struct mapping *mapping = &roots->mappings.list[index];
        if (mapping->kind == MAPPING_SHARED_MEMORY) memory(mapping, mapping->start, mapping->end);
        if (mapping->kind != MAPPING_PRIVATE) continue;
        uintptr_t start = mapping->start + os_area_bytes_from(mapping->start);
        for (uintptr_t end; start < mapping->end; start = end) {
            bool is_heap;
            end = end_of_stretch(start, mapping->end, &is_heap);
            if (!is_heap || heap) (is_heap ? heap : memory)(mapping, start, end);
        }
    }
}

void roots_visit_pages(const struct mapping *mapping, uintptr_t start, uintptr_t end,
                       struct range_visitor *visitor) {
    (mapping->kind == MAPPING_PRIVATE ? os_pages_visit_private : os_pages_visit_shared)(start, end,
                                                                                        visitor);
}

/* In a report the first root to reach a block names it, so the most telling kinds go first. */
const char *roots_visit(const struct roots *roots, struct root_visitor *visitor) {
    ASSERT_WORLD_STOPPED();
    roots_visit_memory(roots, visitor->memory, visitor->heap);
    bool signals_are_pending = false;
    for (size_t index = 0; index < roots->world.count; index++) {
        if (!roots->world.threads[index].context) continue;
        visitor->thread(index);
        signals_are_pending |= roots->world.threads[index].has_pending_signals;
    }
    visitor->reference(os_unwinder_block(), true);
    added_roots_visit(&visitor->declared_range);
    if (visit_references) visit_references(visitor);
    return kernel_roots_visit(visitor, signals_are_pending);
}

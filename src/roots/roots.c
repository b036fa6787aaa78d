/* Data segments, stacks, thread-local storage and the registers that a stop saved are all just
 * mappings of the program's, so none needs finding by name. */
#include "roots/roots.h"

#include "heap/space.h"
#include "os/area.h"
#include "os/kinds.h"
#include "os/lock.h"
#include "os/sharers.h"
#include "os/side_stack.h"
#include "roots/added.h"
#include "roots/capture.h"
#include "roots/closed.h"
#include "roots/kernel.h"

/* The most that one pause reads from disks, for shared mappings of files. */
#define MAX_FILE_BYTES (64 * MIB)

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
        if (roots->world.has_io_workers) roots->unseen = os_unseen_kind("io_uring");
        if (!roots->unseen) roots->unseen = os_sharers_find();
        closed_mappings_open(&roots->mappings);
        uint32_t denied_keys = cpu_exchange_denied_keys(0);
        work(argument);
        cpu_exchange_denied_keys(denied_keys);
        closed_mappings_restore(&roots->mappings);
        os_pages_take_faults();
        os_faults_restore();
    }
    world_resume();
    capture_discard();
    roots->is_captured = false;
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
    if (mapping->kind == MAPPING_PRIVATE)
        os_pages_visit_private(start, end, visitor);
    else if (mapping->kind == MAPPING_SHARED_MEMORY)
        os_pages_visit_shared(start, end, visitor);
    else
        visitor->visit(visitor, start, end);
}

/* What the program stored may have gone to the disk since, so every page counts. A view that is
 * read-only now may have been writable before; a big one is taken for the file that it shows. */
static const char *visit_shared_files(const struct mappings *mappings,
                                      roots_memory_visitor *memory) {
    size_t absent = 0;
    for (const struct mapping *each = mappings->list; each < mappings->list + mappings->count;
         each++) {
        if (each->kind != MAPPING_SHARED_FILE) continue;
        if (!each->writable && !each->is_closed &&
            (each->end - each->start > MAX_FILE_BYTES || !os_mapping_could_be_written(each)))
            continue;
        absent += os_pages_absent_bytes(each->start, each->end, MAX_FILE_BYTES);
        if (absent > MAX_FILE_BYTES)
            return os_unseen(os_mapping_name(each), "is mapped shared, and too big to read in");
        memory(each, each->start, each->end);
    }
    return NULL;
}

/* In a report the first root to reach a block names it, so the most telling kinds go first. Files
 * go last, when it is known that no stopped thread serves a file system. */
const char *roots_visit(struct roots *roots, struct root_visitor *visitor) {
    ASSERT_WORLD_STOPPED();
    roots_visit_memory(roots, visitor->memory, visitor->heap);
    os_signal_set pending = 0;
    for (size_t index = 0; index < roots->world.count; index++) {
        if (!roots->world.threads[index].context) continue;
        if (visitor->thread) visitor->thread(index);
        pending |= roots->world.threads[index].pending_signals;
    }
    added_roots_visit(&visitor->declared_range);
    if (visit_references && visitor->reference) visit_references(visitor);
    if (roots->is_captured) capture_replay(visitor);
    const char *failure = roots->is_captured ? NULL : kernel_roots_visit(roots, visitor, pending);
    return failure ? failure : visit_shared_files(&roots->mappings, visitor->memory);
}

/* Of memory, only the pages that hold something like a heap address are kept. */
#include "roots/capture.h"

#include <string.h>

#include "heap/space.h"
#include "os/area.h"
#include "os/loaded.h"
#include "os/side_stack.h"

/* Copying more would lengthen the pause that the child is meant to shorten. */
#define MAX_CAPTURE_BYTES (32 * MIB)

enum record_kind { KERNEL_VALUE, DATA, STRETCH, STRETCH_PAGES };

/* Data and pages follow their record. */
struct record {
    _Alignas(CPU_FILTER_STEP) uintptr_t address;
    size_t bytes : 62;
    enum record_kind kind : 2;
};

static size_t length;
static bool is_too_much;
static const struct roots *captured;
static const struct range *next_uncopied, *uncopied_end;

static size_t contents_bytes(const struct record *record) {
    return record->kind == STRETCH ? 0 : record->bytes;
}

static size_t record_bytes(const struct record *record) {
    return sizeof *record + align_up(contents_bytes(record), sizeof *record);
}

static void add(enum record_kind kind, uintptr_t address, size_t bytes) {
    struct record record = {address, bytes, kind};
    size_t end = length + record_bytes(&record);
    char *start = end <= MAX_CAPTURE_BYTES ? os_area_grow(AREA_CAPTURE, end) : NULL;
    if ((is_too_much |= !start)) return;
    memcpy(start + length, &record, sizeof record);
    if (contents_bytes(&record)) memcpy(start + length + sizeof record, (void *)address, bytes);
    length = end;
}

/* Takes NULL for the first, and returns NULL after the last. */
static const struct record *next_record(const struct record *record) {
    const struct record *first = os_area_start(AREA_CAPTURE);
    record = record ? record + record_bytes(record) / sizeof *record : first;
    return record < first + length / sizeof *record ? record : NULL;
}

static void add_value(uintptr_t value) { add(KERNEL_VALUE, value, 0); }

static void add_data(UNUSED struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    add(DATA, start, end - start);
}

/* Keeps the page if an address ends on it, and the one before if the address began there. */
static void add_page_if_needed(enum record_kind kind, uintptr_t page, bool follows_page) {
    struct cpu_filter filter = space_address_filter();
    for (const char *at = (const char *)page; (uintptr_t)at < page + PAGE_BYTES;
         at += CPU_FILTER_STEP) {
        for (uint64_t found = cpu_filter_step(filter, at); found; found &= found - 1) {
            const char *top = at + lowest_bit(found);
            bool straddles = (uintptr_t)top - page < CPU_ADDRESS_BYTES - 1;
            if ((follows_page || !straddles) && !space_contains(cpu_address_ending_at(top)))
                continue;
            size_t before = follows_page && straddles ? PAGE_BYTES : 0;
            add(kind, page - before, before + PAGE_BYTES);
            return;
        }
    }
}

struct page_run {
    struct range_visitor visitor;
    enum record_kind kind;

    uintptr_t start, next, end;
};

static void search_run(void *argument) {
    struct page_run *run = argument;
    for (; run->next < run->end && !is_too_much; STORE(run->next, run->next + PAGE_BYTES))
        add_page_if_needed(run->kind, run->next, run->next > run->start);
}

static void add_pages(struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    struct page_run run = {*visitor, ((struct page_run *)visitor)->kind, start, start, end};
    while (os_try(search_run, &run)) {
        os_pages_note_fault(run.next);
        run.start = run.next += PAGE_BYTES;
    }
}

static void search(enum record_kind kind, const struct mapping *mapping, uintptr_t start,
                   uintptr_t end) {
    roots_visit_pages(mapping, start, end, &(struct page_run){{add_pages}, .kind = kind}.visitor);
}

/* The child cannot do without this thread's stack and storage. */
static void add_stretch(const struct mapping *mapping, uintptr_t start, uintptr_t end) {
    is_too_much |=
        (uintptr_t)captured - start < end - start || (uintptr_t)&os_thread - start < end - start;
    add(STRETCH, start, end - start);
    search(STRETCH_PAGES, mapping, start, end);
}

static void add_if_uncopied(const struct mapping *mapping, uintptr_t start, uintptr_t end) {
    if (mapping->kind != MAPPING_PRIVATE) {
        add_stretch(mapping, start, end);
        return;
    }
    /* Truncating a file takes even the written pages of its private mappings from a child. */
    if (mapping->device && !space_contains(start) && !os_is_own_address(start))
        search(DATA, mapping, start, end);
    while (next_uncopied < uncopied_end && next_uncopied->end <= start) next_uncopied++;
    for (const struct range *each = next_uncopied; each < uncopied_end && each->start < end; each++)
        add_stretch(mapping, max_size(start, each->start), min_size(end, each->end));
}

static void copy_range(void *argument) {
    const struct range *range = argument;
    add_data(NULL, align_down(range->start, CPU_FILTER_STEP), range->end);
}

/* A declared range may lie where no other scan looks, as in the memory of a device. */
static void add_declared(UNUSED struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    const struct mapping *mapping = os_mappings_find(&captured->mappings, start);
    if (mapping && mapping->kind != MAPPING_SHARED_FILE) return;
    if (os_try(copy_range, &(struct range){start, end})) is_too_much = true;
}

const char *capture_take(struct roots *roots, const struct range *uncopied, size_t count) {
    length = 0;
    is_too_much = false;
    captured = roots;
    next_uncopied = uncopied;
    uncopied_end = uncopied + count;
    struct root_visitor visitor = {.memory = add_if_uncopied,
                                   .heap = add_if_uncopied,
                                   .declared_range = {add_declared},
                                   .kernel_data = {add_data},
                                   .kernel_value = add_value};
    const char *failure = roots_visit(roots, &visitor) ?: os_pages_take_faults();
    roots->is_captured = !failure && !is_too_much;
    return failure;
}

bool capture_restore(struct roots *roots) {
    for (const struct record *record = NULL; (record = next_record(record));) {
        if (record->kind == STRETCH_PAGES)
            memcpy((void *)record->address, record + 1, record->bytes);
        if (record->kind != STRETCH) continue;
        if (!os_memory_replace(record->address, record->bytes)) return false;
        const struct mapping *mapping = os_mappings_find(&roots->mappings, record->address);
        roots->mappings.list[mapping - roots->mappings.list].kind = MAPPING_PRIVATE;
    }
    return true;
}

void capture_replay(struct root_visitor *visitor) {
    for (const struct record *record = NULL; (record = next_record(record));) {
        uintptr_t contents = (uintptr_t)(record + 1);
        if (record->kind == KERNEL_VALUE) visitor->kernel_value(record->address);
        if (record->kind == DATA)
            visitor->kernel_data.visit(&visitor->kernel_data, contents, contents + record->bytes);
    }
}

void capture_discard(void) { os_area_clear(AREA_CAPTURE); }

#include "audit/leaks.h"

#include "base/sort.h"
#include "os/area.h"
#include "os/pages.h"
#include "os/side_stack.h"
#include "profile/modules.h"

#define WORD sizeof(uintptr_t)

/* From this size it pays to ask which pages were never touched. */
#define SPARSE_BYTES (256 * KIB)

/* In a link: the rest is an index among the roots, or among the sums of indirect bytes. */
#define IN_TABLE (UINT32_C(1) << 31)

enum { PREFETCH_DISTANCE = 8, RELEASED_ENTRIES = 1 << 16 };

enum phase {
    FROM_ROOTS,    /* follows pointers to starts, and notes the others */
    FROM_POSSIBLE, /* follows any pointer */
    AMONG_LOST,    /* follows none, and notes which lost blocks others point to */
    FROM_DEFINITE, /* follows any pointer */
};

static struct {
    enum phase phase;
    uint32_t *links; /* to a reachable block's holder; for a definite leak, its indirect bytes */
    uint32_t *queue;
    size_t head, tail;
    bool in_root;
    struct root root;
    uint32_t scanned;
    size_t indirect_bytes;
    size_t root_count;
} search;

/* Both tables lie in one area. A sum of bytes that needs more than a link takes a root's place. */
static struct root *table(void) { return os_area_start(AREA_ROOTS_FOUND); }

static uint32_t link_to(struct root root) {
    if (!os_area_grow(AREA_ROOTS_FOUND, (search.root_count + 1) * sizeof root)) return IN_TABLE;
    table()[search.root_count] = root;
    return IN_TABLE | (uint32_t)search.root_count++;
}

bool leaks_begin(void) {
    search.phase = FROM_ROOTS;
    search.head = search.tail = search.root_count = 0;
    search.links = census_scratch(census.numbers, sizeof *search.links);
    search.queue = census_scratch(census.numbers + PREFETCH_DISTANCE, sizeof *search.queue);
    link_to((struct root){.kind = ROOT_MAPPING}); /* for those that there is no room for */
    return search.links && search.queue && search.root_count;
}

void leaks_end(void) { os_area_clear(AREA_ROOTS_FOUND); }

static bool is_in_module(uintptr_t address) {
    return address % WORD == 0 && modules_contain(address);
}

struct interior {
    const struct census_block *block;
    size_t offset;
    bool is_usual;
};

/* valgrind's heuristics for the pointers that healthy programs keep into a block. */
static void judge_interior(void *argument) {
    struct interior *pointer = argument;
    const uintptr_t *words = (const uintptr_t *)pointer->block->start;
    size_t index = pointer->offset / WORD, rest = pointer->block->size - pointer->offset;
    /* A length, or an array's count, and then the data. */
    bool follows_count = index == 1 && words[0] && rest % words[0] == 0;
    /* An old std::string: length, capacity and references. */
    bool is_string = index == 3 && words[1] + 1 == rest && words[0] <= words[1];
    /* A second base class, whose virtual table gives its offset in the object. */
    pointer->is_usual = follows_count || is_string ||
                        (is_in_module(words[0]) && is_in_module(words[index]) &&
                         ((const intptr_t *)words[index])[-2] == -(intptr_t)pointer->offset);
}

static bool counts_as_start(const struct census_block *block, size_t offset) {
    if (offset % WORD) return false;
    struct interior pointer = {block, offset, offset == 0};
    if (offset) os_try(judge_interior, &pointer);
    return pointer.is_usual;
}

static void enqueue(uint32_t number, uint8_t verdict) {
    census.verdicts[number] = verdict;
    search.queue[search.tail++] = number;
}

static void follow(uintptr_t value, bool is_certain) {
    struct block found = block_holding(value);
    if (!found.start) return;
    const struct region *region = census_region_of(found);
    size_t slot = found.slot;
    uint32_t number = region->first + (uint32_t)slot;
    uint8_t *verdict = &census.verdicts[number];
    bool is_open = *verdict == VERDICT_UNREACHED || *verdict == VERDICT_POINTED_AT ||
                   (*verdict == LEAK_POSSIBLE && search.phase == FROM_ROOTS);
    if (!is_open) return;
    size_t offset = value - found.start;
    if (offset && offset >= region_block(region, slot).size && !is_certain) return;

    switch (search.phase) {
    case FROM_ROOTS:
        if (offset && !is_certain) {
            struct census_block block = region_block(region, slot);
            *verdict = LEAK_POSSIBLE;
            if (!counts_as_start(&block, offset)) return;
        }
        search.links[number] = search.in_root ? link_to(search.root) : search.scanned;
        enqueue(number, LEAK_REACHABLE);
        break;
    case FROM_POSSIBLE:
        enqueue(number, LEAK_POSSIBLE);
        break;
    case AMONG_LOST:
        if (number != search.scanned) *verdict = VERDICT_POINTED_AT;
        break;
    case FROM_DEFINITE:
        search.indirect_bytes += region_block(region, slot).size;
        enqueue(number, LEAK_INDIRECT);
        break;
    }
}

static void scan_words(void *argument) {
    const struct range *words = argument;
    uintptr_t base = space.base, span = space.span;
    for (uintptr_t at = words->start, end = words->end; at + WORD <= end; at += WORD) {
        uintptr_t value = *(const uintptr_t *)at;
        if (value - base >= span) continue;
        search.root.address = at;
        follow(value, false);
    }
}

static void scan(uintptr_t start, uintptr_t end) {
    struct range words = {align_up(start, WORD), end};
    for (uintptr_t fault; (fault = os_try(scan_words, &words)) >= words.start;) {
        os_pages_note_fault(fault);
        words.start = fault + 1;
    }
}

struct sparse_scan {
    struct range_visitor visitor;
    uintptr_t end;
};

static void scan_pages(struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    scan(start, min_size(end, ((struct sparse_scan *)visitor)->end));
}

static void scan_block(uint32_t number) {
    struct census_block block = census_block(number);
    uintptr_t end = block.start + block.size;
    search.scanned = number;
    if (block.size < SPARSE_BYTES || block.start % PAGE_BYTES) {
        scan(block.start, end);
        return;
    }
    struct sparse_scan sparse = {{scan_pages}, end};
    os_pages_visit_private(block.start, align_up(end, PAGE_BYTES), &sparse.visitor);
}

static void drain(void) {
    while (search.head < search.tail) {
        __builtin_prefetch(
            (void *)census_block(search.queue[search.head + PREFETCH_DISTANCE]).start);
        scan_block(search.queue[search.head++]);
        if (search.head % RELEASED_ENTRIES) continue;
        uintptr_t start =
            align_up((uintptr_t)&search.queue[search.head - RELEASED_ENTRIES], PAGE_BYTES);
        os_memory_release(start,
                          align_down((uintptr_t)&search.queue[search.head], PAGE_BYTES) - start);
    }
    search.head = search.tail = 0;
}

void leaks_scan_root(uint32_t kind, uintptr_t start, uintptr_t end) {
    search.in_root = true;
    search.root = (struct root){.kind = kind};
    if (start < end) scan(start, end);
}

void leaks_note_root(struct root root, uintptr_t value, bool is_certain) {
    search.in_root = true;
    search.root = root;
    if (space_contains(value)) follow(value, is_certain);
}

static void declare_definite(uint32_t number) {
    search.indirect_bytes = 0;
    enqueue(number, LEAK_DEFINITE);
    drain();
    size_t bytes = search.indirect_bytes;
    if (bytes)
        search.links[number] =
            bytes < IN_TABLE ? (uint32_t)bytes : link_to((struct root){.address = bytes});
}

static bool is_lost(size_t number) {
    return census.verdicts[number] == VERDICT_UNREACHED ||
           census.verdicts[number] == VERDICT_POINTED_AT;
}

/* What is left hangs from cycles. valgrind blames a cycle on its oldest block, so blocks lead in
 * order of birth. */
static void break_cycles(void) {
    size_t count = 0;
    for (size_t number = 0; number < census.numbers; number++) count += is_lost(number);
    struct sort_item *order = census_scratch(count, sizeof *order);
    count = 0;
    for (uint32_t number = 0; number < census.numbers; number++) {
        if (!is_lost(number)) continue;
        struct origin origin = census_block(number).origin;
        uint64_t age = (uint64_t)origin.birth << ORIGIN_SITE_BITS | origin.site;
        if (order)
            order[count++] = (struct sort_item){age, number};
        else
            declare_definite(number);
    }
    sort_items(order, count);

    /* A first round finds the leaders that no earlier one reaches. Starting again from the last of
     * them, any that only hangs from a later one's cycle is reached before its turn. */
    size_t leaders = 0;
    for (size_t index = 0; index < count; index++) {
        if (!is_lost(order[index].value)) continue;
        declare_definite((uint32_t)order[index].value);
        order[leaders++].key = order[index].value;
    }
    for (size_t index = 0; index < count; index++) {
        census.verdicts[order[index].value] = VERDICT_UNREACHED;
        if (search.links[order[index].value]) search.links[order[index].value] = 0;
    }
    while (leaders--)
        if (is_lost(order[leaders].key)) declare_definite((uint32_t)order[leaders].key);
}

void leaks_follow_roots(void) {
    search.in_root = false;
    drain();
}

void leaks_finish(void) {
    leaks_follow_roots();

    search.phase = FROM_POSSIBLE;
    for (uint32_t number = 0; number < census.numbers; number++)
        if (census.verdicts[number] == LEAK_POSSIBLE) enqueue(number, LEAK_POSSIBLE);
    drain();

    search.phase = AMONG_LOST;
    for (uint32_t number = 0; number < census.numbers; number++)
        if (is_lost(number)) scan_block(number);

    search.phase = FROM_DEFINITE;
    for (uint32_t number = 0; number < census.numbers; number++)
        if (census.verdicts[number] == VERDICT_UNREACHED) declare_definite(number);
    break_cycles();
}

size_t leaks_indirect_bytes(size_t number) {
    uint32_t link = search.links[number];
    return link & IN_TABLE ? table()[link - IN_TABLE].address : link;
}

const struct root *leaks_holder(uint32_t *number) {
    uint32_t link = search.links[*number];
    if (link & IN_TABLE) return &table()[link - IN_TABLE];
    *number = link;
    return NULL;
}

struct pointer_search {
    const struct census_block *holder, *held;
    size_t offset;
};

static void find_pointer(void *argument) {
    struct pointer_search *found = argument;
    for (; found->offset + WORD <= found->holder->size; found->offset += WORD) {
        size_t offset =
            *(const uintptr_t *)(found->holder->start + found->offset) - found->held->start;
        if (offset < max_size(found->held->size, 1) && counts_as_start(found->held, offset)) return;
    }
}

size_t leaks_pointer_offset(const struct census_block *holder, const struct census_block *held) {
    struct pointer_search found = {holder, held, 0};
    for (uintptr_t fault; (fault = os_try(find_pointer, &found));)
        found.offset = fault + 1 - holder->start;
    return found.offset;
}

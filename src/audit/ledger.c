#include "audit/ledger.h"

#include "audit/not_heap.h"
#include "audit/output.h"
#include "audit/sites.h"
#include "base/text.h"
#include "merge/segments.h"
#include "os/pages.h"
#include "os/proc.h"
#include "profile/births.h"
#include "profile/frames.h"
#include "profile/store.h"

/* No arena is longer than a few of the largest slots. */
enum { MAX_ARENA_PAGES = 8 * (size_t)MAX_SLOT_BYTES / PAGE_BYTES };

static struct books {
    struct snapshot_ledger ledger;
    struct snapshot_class classes[CLASS_COUNT];
    struct snapshot_large_heap large;
    struct snapshot_compaction compaction;
    /* For the arena in hand: the bytes of blocks on each page, and of those accounted for. */
    uint16_t used[MAX_ARENA_PAGES], seen[MAX_ARENA_PAGES];
    uint64_t resident[]; /* a bit for each page that has memory of its own */
} * books;

static size_t page_number(uintptr_t address) { return (address - space.base) / PAGE_BYTES; }
static bool is_resident(uintptr_t address) {
    return bits_test(books->resident, page_number(address));
}

/* Such a page has no memory of its own, but its blocks are in memory all the same. */
static bool is_shared(uintptr_t address) {
    return page_is_merged(align_down(address, PAGE_BYTES)) && !is_resident(address);
}

static size_t bytes_where(bool (*holds)(uintptr_t), uintptr_t start, uintptr_t end) {
    size_t bytes = 0;
    for (uintptr_t next; start < end; start = next) {
        next = min_size(align_down(start, PAGE_BYTES) + PAGE_BYTES, end);
        if (holds(start)) bytes += next - start;
    }
    return bytes;
}

static bool is_in_memory(uintptr_t address) { return is_resident(address) || is_shared(address); }

static void note_heap_pages(UNUSED struct range_visitor *visitor, uintptr_t start, uintptr_t end) {
    bits_set(books->resident, page_number(start), page_number(end));
}

static uint64_t kilobytes_field(const char *text, const char *label) {
    uint64_t value;
    return text && text_read_field(&text, label, 10, &value) ? value * KIB : 0;
}

/* The kernel counts shared memory at its anchor, and again at each address that has read it. */
static void count_shared_memory_once(void) {
    struct segment_totals totals = segments_totals();
    books->compaction = (struct snapshot_compaction){
        .merged_into_bytes = totals.shared_bytes,
        .free_bytes = totals.shared_bytes,
        .rss_bytes = os_proc_is_in_replica()
                         ? kilobytes_field(os_proc_read_program("status"), "\nVmRSS:")
                         : books->ledger.resident - books->ledger.swapped,
        .pinned_large_bytes = extents.large_bytes,
        .pinned_stack_bytes = totals.unmerged_bytes[OBSTACLE_STACK],
        .pinned_protected_bytes = totals.unmerged_bytes[OBSTACLE_PROTECTED],
        .pinned_io_bytes = totals.unmerged_bytes[OBSTACLE_IO],
        .pinned_limit_bytes = totals.unmerged_bytes[OBSTACLE_MAPPINGS],
    };
    struct range_counter aliases = {.visitor = {os_count_range}};
    segments_visit_anchors(&aliases.visitor);
    for (uintptr_t chunk = space.base; space_contains(chunk); chunk += CHUNK_BYTES) {
        if (!space_count_flag(PAGE_MERGED, chunk, chunk + CHUNK_BYTES)) continue;
        os_pages_visit_files(chunk, chunk + CHUNK_BYTES, &aliases.visitor);
        books->compaction.merged_bytes += bytes_where(is_shared, chunk, chunk + CHUNK_BYTES);
    }
    books->ledger.resident =
        excess_over(books->ledger.resident + totals.shared_bytes, aliases.bytes);
}

bool ledger_begin(void) {
    /* The figures in `status` can lag, but it stays readable after setuid. */
    const char *text = os_proc_read("smaps_rollup", NULL);
    if (!text) text = os_proc_read("status", NULL);
    size_t swapped = kilobytes_field(text, "\nSwap:") + kilobytes_field(text, "\nVmSwap:");
    size_t resident = kilobytes_field(text, "\nRss:") + kilobytes_field(text, "\nVmRSS:") + swapped;
    struct range_counter metadata = {.visitor = {os_count_range}};
    for (enum area_name name = 0; name < AREA_COUNT; name++) {
        uintptr_t start = (uintptr_t)os_area_start(name);
        os_pages_visit_private(start, start + os_area_bytes_from(start), &metadata.visitor);
    }

    size_t words = words_for_bits(align_up(space.span, CHUNK_BYTES) / PAGE_BYTES);
    if (!(books = census_scratch(1, sizeof *books + words * sizeof *books->resident))) return false;
    books->ledger = (struct snapshot_ledger){
        .resident = resident, .swapped = swapped, .metadata = metadata.bytes};
    for (uintptr_t top = space.base + space.span, start = space.base, end;
         (start = space_find_mapped(start, top, true)) < top; start = end) {
        end = space_find_mapped(start, top, false);
        os_pages_visit_private(start, end, &(struct range_visitor){note_heap_pages});
    }
    count_shared_memory_once();
    return true;
}

static void measure_pages(const struct region *region, size_t pages) {
    memset(books->used, 0, pages * sizeof *books->used);
    memset(books->seen, 0, pages * sizeof *books->seen);
    for (size_t slot = 0; slot < region->slots; slot++) {
        if (census.verdicts[region->first + slot] == VERDICT_FREE) continue;
        for (size_t at = slot * region->slot_bytes, end = at + region->slot_bytes, next; at < end;
             at = next) {
            next = min_size(align_down(at, PAGE_BYTES) + PAGE_BYTES, end);
            books->used[at / PAGE_BYTES] += (uint16_t)(next - at);
        }
    }
}

/* Shares are differences of running totals, so that each page's add up exactly. */
static size_t stranded_by(const struct region *region, size_t slot) {
    size_t stranded = 0;
    for (size_t at = slot * region->slot_bytes, end = at + region->slot_bytes, next; at < end;
         at = next) {
        next = min_size(align_down(at, PAGE_BYTES) + PAGE_BYTES, end);
        unsigned used = books->used[at / PAGE_BYTES], free = (unsigned)PAGE_BYTES - used;
        if (!free || !is_resident(region->start + at)) continue;
        uint16_t *seen = &books->seen[at / PAGE_BYTES];
        stranded -= free * *seen / used;
        *seen += (uint16_t)(next - at);
        stranded += free * *seen / used;
    }
    return stranded;
}

static unsigned generation_of(const struct region *region, size_t slot) {
    if (region->origins) return births_generation(region->origins[slot].birth);
    return region->states ? state_generation(region->states[slot]) : 0;
}

static void add_to(struct snapshot_amount *amount, size_t bytes) {
    amount->bytes += bytes;
    amount->blocks++;
}

/* Returns the resident bytes that the block accounts for. */
static size_t enter_block(const struct region *region, size_t slot, struct snapshot_cell *cell,
                          struct snapshot_amount *ages, struct snapshot_totals *totals) {
    struct census_block block = region_block(region, slot);
    size_t requested = bytes_where(is_in_memory, block.start, block.start + block.size);
    struct block_share share = {
        generation_of(region, slot),
        bytes_where(is_in_memory, block.start + block.size, block.start + region->slot_bytes),
        cell->use == CELL_ARENA ? stranded_by(region, slot) : 0,
    };
    size_t all = requested + share.rounding_bytes + share.stranded_bytes;
    if (books->compaction.merged_bytes) {
        size_t shared = bytes_where(is_shared, block.start, block.start + region->slot_bytes);
        cell->resident += shared;
        books->compaction.free_bytes = excess_over(books->compaction.free_bytes, shared);
    }
    if (block.origin.site == FRAME_OWN) {
        books->ledger.metadata += all;
        return all;
    }
    uint8_t kind = census.verdicts[block.number];
    *(kind == LEAK_DEFINITE || kind == LEAK_INDIRECT ? &cell->leaked : &cell->live) += requested;
    cell->pinned += share.stranded_bytes;
    cell->rounding += share.rounding_bytes;
    books->ledger.untouched += block.size - requested;
    add_to(&totals->kinds[kind], block.size);
    add_to(&totals->generations[share.generation], block.size);
    add_to(&ages[share.generation], block.size);
    if (the_tally) sites_add(&block, &share);
    return all;
}

static size_t enter_arena(const struct extent *extent, struct snapshot_cell *cell,
                          struct snapshot_totals *totals) {
    const struct region *region = census_region_at(extent->start);
    struct snapshot_class *class = &books->classes[*space_class(extent->start)];
    size_t held = 0;
    cell->use = CELL_ARENA;
    cell->slot_bytes = (uint32_t)region->slot_bytes;
    measure_pages(region, extent_size(extent) / PAGE_BYTES);
    for (size_t slot = 0; slot < region->slots; slot++)
        if (census.verdicts[region->first + slot] != VERDICT_FREE)
            held += enter_block(region, slot, cell, class->generations, totals);
    class->slot_bytes = region->slot_bytes;
    class->arenas++;
    class->slots += region->slots;
    class->resident_bytes += cell->resident;
    class->pinned_bytes += cell->pinned;
    return held;
}

static size_t enter_large(const struct extent *extent, struct snapshot_cell *cell,
                          struct snapshot_totals *totals) {
    const struct region *region = census_region_at(extent->start);
    if (census.verdicts[region->first] == VERDICT_FREE) return 0;
    cell->use = CELL_LARGE;
    books->large.resident_bytes += cell->resident;
    return enter_block(region, 0, cell, books->large.generations, totals);
}

static void enter_free(const struct extent *extent, const struct snapshot_cell *cell) {
    struct snapshot_large_heap *large = &books->large;
    large->largest_free_bytes = max_size(large->largest_free_bytes, cell->bytes);
    if (!extent->above) return;
    add_to(&large->holes, cell->bytes);
    large->resident_hole_bytes += cell->resident;
}

void ledger_write(struct snapshot_totals *totals, const struct world *world) {
    struct snapshot_ledger *ledger = &books->ledger;
    output_section(SECTION_MAP, sizeof(struct snapshot_cell));
    for (const struct extent *extent = extents.lowest; extent; extent = extent->above) {
        if (extent->use == EXTENT_UNUSABLE) continue;
        struct snapshot_cell cell = {.offset = extent->start - space.base,
                                     .bytes = extent_size(extent),
                                     .resident =
                                         bytes_where(is_resident, extent->start, extent->end)};
        size_t held = 0;
        if (extent->use == EXTENT_FREE || extent->use == EXTENT_BUSY)
            enter_free(extent, &cell);
        else
            held = (extent->use == EXTENT_ARENA ? enter_arena : enter_large)(extent, &cell, totals);
        ledger->live += cell.live;
        ledger->leaked += cell.leaked;
        ledger->pinned += cell.pinned;
        ledger->rounding += cell.rounding;
        ledger->releasable += cell.releasable = cell.resident - held;
        output_records(&cell, 1);
    }
    ledger->pinned += books->compaction.free_bytes;
    size_t ours = ledger->live + ledger->leaked + ledger->rounding + ledger->pinned +
                  ledger->releasable + ledger->metadata;
    ledger->resident = max_size(ledger->resident, ours);
    ledger->not_heap = ledger->resident - ours;
    not_heap_split(ledger, world);

    output_section(SECTION_CLASSES, sizeof *books->classes);
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        if (books->classes[size_class].arenas) output_records(&books->classes[size_class], 1);
    output_section(SECTION_LARGE_HEAP, sizeof books->large);
    output_records(&books->large, 1);
    output_section(SECTION_LEDGER, sizeof *ledger);
    output_records(ledger, 1);
}

void ledger_write_compaction(void) {
    output_section(SECTION_COMPACTION, sizeof books->compaction);
    output_records(&books->compaction, 1);
}

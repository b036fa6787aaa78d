#include "heap/large.h"

#include <string.h>

#include "heap/huge_pages.h"
#include "heap/large_cache.h"
#include "heap/purge.h"
#include "heap/size_class.h"

/* From this size realloc moves pages and not bytes. A move splits the heap's mapping, so the size
 * also bounds how many mappings the process can come to have. */
#define REMAP_BYTES (4 * MIB)

/* From this size a block starts on a chunk, so that whole page tables can be moved. */
#define CHUNK_ALIGNED_BYTES (32 * MIB)

/* glibc gives a request from its threshold up a mapping of its own, and programs count on free to
 * end whatever they did to those pages. The threshold rises to each such mapping that is freed. */
#define FIRST_MAPPING_THRESHOLD (128 * KIB)
#define MAX_MAPPING_THRESHOLD (32 * MIB)
static size_t mapping_threshold = FIRST_MAPPING_THRESHOLD;
static bool threshold_is_fixed;

void large_fix_mapping_threshold(size_t bytes) {
    STORE(threshold_is_fixed, true);
    STORE(mapping_threshold, bytes);
}

static size_t mapping_in_glibc(size_t size, size_t alignment) {
    enum { HEADER = sizeof(size_t), SMALLEST_CHUNK = 4 * HEADER };
    size_t chunk = align_up(size + HEADER, MIN_ALIGNMENT);
    if (alignment > MIN_ALIGNMENT) chunk += alignment + SMALLEST_CHUNK + MIN_ALIGNMENT;
    return chunk >= LOAD(mapping_threshold) ? align_up(chunk + HEADER, PAGE_BYTES) : 0;
}

/* A mapping stays one. */
static size_t mapping_after_resize(const struct extent *block, size_t size) {
    return block->mapped_alone || (size >= block->asked_bytes && mapping_in_glibc(size, 0))
               ? align_up(size + MIN_ALIGNMENT, PAGE_BYTES)
               : 0;
}

static void raise_mapping_threshold(size_t mapping) {
    if (mapping > LOAD(mapping_threshold) && mapping < MAX_MAPPING_THRESHOLD &&
        !LOAD(threshold_is_fixed))
        STORE(mapping_threshold, mapping);
}

static uintptr_t as_owner(const struct extent *block) { return (uintptr_t)block + OWNER_IS_EXTENT; }

/* Becomes the owner of each unit from `start` on, unless a lower block shares it. */
static void claim_units(struct extent *block, uintptr_t start) {
    uintptr_t unit = align_down(start, UNIT_BYTES);
    uintptr_t owner = *space_owner(unit);
    if (owner && ((struct extent *)(owner - OWNER_IS_EXTENT))->start < block->start)
        unit += UNIT_BYTES;
    for (; unit < block->end; unit += UNIT_BYTES) STORE(*space_owner(unit), as_owner(block));
}

/* Gives up the units of [start, end). The last passes to the next block in it, if there is one. */
static void yield_units(struct extent *block, uintptr_t start, uintptr_t end) {
    uintptr_t last = align_down(end - 1, UNIT_BYTES), heir = 0;
    if (start > last) return;
    for (struct extent *next = block->above; next && next->start < last + UNIT_BYTES && !heir;
         next = next->above)
        if (next->use == EXTENT_LARGE) heir = as_owner(next);
    for (uintptr_t unit = start; unit <= last; unit += UNIT_BYTES)
        if (*space_owner(unit) == as_owner(block))
            STORE(*space_owner(unit), unit == last ? heir : 0);
}

/* For the pages from `start` on, which are new to the block. Its dirty_ fields describe them. */
static void prepare_pages(struct extent *block, uintptr_t start, bool zeroed) {
    uintptr_t clean_start = block->dirty_bytes ? block->dirty_end : start;
    if (zeroed) pages_zero(start, block->end);
    if (block->dirty_bytes == block->end - start) return;
    if (block->mapped_alone) huge_pages_leave_to_system(clean_start, block->end);
    if (!zeroed)
        block->has_huge_advice |=
            huge_pages_offer_block(clean_start, block->end, extent_size(block));
    space_mark_dirty(start, block->end);
}

static size_t whole_pages(size_t size) {
    return size > PTRDIFF_MAX ? size : align_up(max_size(size, 1), PAGE_BYTES);
}

NEVER_INLINE static struct extent *allocate_extent(size_t size, size_t alignment,
                                                   size_t mapped_alone, bool zeroed) {
    alignment = max_size(alignment, size < CHUNK_ALIGNED_BYTES ? PAGE_BYTES : CHUNK_BYTES);
    large_cache_yield(size);
    lock_acquire(&extents.lock);
    struct extent *block = extent_allocate(whole_pages(size), alignment, EXTENT_LARGE);
    if (block) {
        claim_units(block, block->start);
        block->asked_bytes = size;
        block->mapped_alone = mapped_alone;
        block->is_cached = block->has_huge_advice = false;
        block->sample = NULL;
        extents.large_count++;
    }
    lock_release(&extents.lock);
    if (block) prepare_pages(block, block->start, zeroed);
    return block;
}

struct extent *large_allocate(size_t size, size_t alignment, bool zeroed) {
    size_t mapped_alone = mapping_in_glibc(size, alignment), bytes = whole_pages(size);
    struct extent *block = alignment <= PAGE_BYTES ? large_cache_take(bytes) : NULL;
    if (!block) return allocate_extent(size, alignment, mapped_alone, zeroed);
    block->asked_bytes = size;
    block->mapped_alone = mapped_alone;
    if (zeroed) pages_zero(block->start, block->start + bytes);
    return block;
}

struct extent *large_lookup(uintptr_t address) {
    lock_acquire(&extents.lock);
    struct extent *block = large_find(address);
    if (block && LOAD(block->is_cached)) block = NULL;
    lock_release(&extents.lock);
    return block;
}

/* A block that reaches a unit's first byte owns the unit, and the metadata of extents is never put
 * to another use, so the usual case needs no lock. */
struct extent *large_block_at(uintptr_t start) {
    uintptr_t unit = align_up(start, UNIT_BYTES);
    uintptr_t owner = space_contains(unit) ? LOAD(*space_owner(unit)) : 0;
    struct extent *block = (struct extent *)(owner - OWNER_IS_EXTENT);
    if (owner & OWNER_IS_EXTENT && LOAD(block->start) == start)
        return LOAD(block->is_cached) ? NULL : block;
    block = large_lookup(start);
    return block && block->start == start ? block : NULL;
}

void large_retire(struct extent *block) {
    yield_units(block, align_down(block->start, UNIT_BYTES), block->end);
    extents.large_count--;
    extent_retire(block, 0);
}

/* Whether its pages can go to another owner as they are. */
static bool is_ordinary(const struct extent *block) {
    return !block->mapped_alone && !block->has_huge_advice &&
           !(LOAD(space.has_replaceable_pages) &&
             space_count_flag(PAGE_ALTERED, block->start, block->end));
}

/* `part` is the block, or a part of it. */
static void give_back(struct extent *part, const struct extent *block) {
    if (block->has_huge_advice) os_memory_advise_huge(part->start, extent_size(part), false);
    extent_give_back(part,
                     (block->mapped_alone ? pages_reset : pages_restore)(part->start, part->end));
}

void large_dispose(struct extent *block) {
    raise_mapping_threshold(block->mapped_alone);
    give_back(block, block);
}

NEVER_INLINE static bool free_extent(struct extent *block, uintptr_t start) {
    huge_pages_observe(start, block->end);
    size_t size = extent_size(block);
    bool is_quick = is_ordinary(block);
    lock_acquire(&extents.lock);
    bool found = large_find(start) == block; /* Another thread may have freed it too. */
    if (found) large_retire(block);
    if (found && is_quick) extent_free(block, size);
    lock_release(&extents.lock);
    if (found && !is_quick) large_dispose(block);
    purge_if_due(size);
    return found;
}

bool large_free(uintptr_t start) {
    struct extent *block = large_block_at(start);
    return block && ((is_ordinary(block) && large_cache_put(block)) || free_extent(block, start));
}

static bool extend(struct extent *block, size_t size, bool zeroed) {
    uintptr_t old_end = block->end;
    huge_pages_observe(block->start, old_end);
    lock_acquire(&extents.lock);
    bool is_extended = extent_extend(block, size);
    if (is_extended) claim_units(block, old_end);
    lock_release(&extents.lock);
    if (is_extended) prepare_pages(block, old_end, zeroed);
    return is_extended;
}

static bool shorten(struct extent *block, size_t size) {
    size_t freed = extent_size(block) - size;
    lock_acquire(&extents.lock);
    struct extent *rest = extent_retire(block, size);
    if (rest) yield_units(block, align_up(block->end, UNIT_BYTES), rest->end);
    lock_release(&extents.lock);
    if (!rest) return false;
    give_back(rest, block);
    purge_if_due(freed);
    return true;
}

bool large_resize_in_place(struct extent *block, size_t size, bool zeroed) {
    size_t bytes = whole_pages(size), old_bytes = extent_size(block),
           old_mapping = block->mapped_alone;
    bool grows = size >= block->asked_bytes;
    block->mapped_alone = mapping_after_resize(block, size);
    bool resized = bytes > old_bytes ? extend(block, bytes, zeroed)
                                     : grows || bytes == old_bytes || shorten(block, bytes);
    if (resized) block->asked_bytes = size;
    if (!resized) block->mapped_alone = old_mapping;
    return resized;
}

size_t large_size_for_move(const struct extent *block, size_t size) {
    return extent_size(block) < REMAP_BYTES ? size_with_headroom(extent_size(block), size) : size;
}

void large_move(struct extent *from, struct extent *to, size_t asked_bytes) {
    to->asked_bytes = asked_bytes;
    to->mapped_alone = mapping_after_resize(from, asked_bytes); /* without the headroom */
    size_t size = extent_size(from), moved = 0;
    bool refilled = true;
    /* Moved pages would take the program's alterations with them, to where none are recorded. */
    if (size >= REMAP_BYTES && !space_count_flag(PAGE_ALTERED, from->start, from->end)) {
        /* The lock keeps other threads from using up an address space limit meanwhile. */
        lock_acquire(&mapping_lock);
        pages_note_huge(to->start, to->start + size);
        moved = os_memory_move(from->start, to->start, size);
        space_mark_clean(from->start, from->start + moved);
        refilled = !moved || os_memory_map(from->start, moved) == OS_MAPPED;
        lock_release(&mapping_lock);
        to->has_huge_advice |= from->has_huge_advice;
    }
    memcpy((void *)(to->start + moved), (void *)(from->start + moved), size - moved);

    lock_acquire(&extents.lock);
    large_retire(from);
    lock_release(&extents.lock);
    if (refilled)
        give_back(from, from);
    else
        extent_give_back(from, false);
    purge_if_due(size - moved);
}

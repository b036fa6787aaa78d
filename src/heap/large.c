#include "heap/large.h"

#include <string.h>

#include "heap/huge_pages.h"
#include "heap/purge.h"
#include "heap/size_class.h"

/* From this size realloc moves pages and not bytes. A move splits the heap's mapping, so the size
 * also bounds how many mappings the process can come to have. */
#define REMAP_BYTES (4 * MIB)

/* From this size fresh pages beat memset: programs often touch little of a big zeroed block. */
#define ZERO_BY_RELEASE_BYTES (32 * MIB)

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

static void prepare_pages(uintptr_t start, uintptr_t end, bool zeroed) {
    if (zeroed && end - start >= ZERO_BY_RELEASE_BYTES) space_release(start, end);
    if (zeroed) space_zero(start, end);
    if (!zeroed) huge_pages_offer_block(start, end);
    space_mark_dirty(start, end);
}

static size_t whole_pages(size_t size) {
    return size > PTRDIFF_MAX ? size : align_up(max_size(size, 1), PAGE_BYTES);
}

struct extent *large_allocate(size_t size, size_t alignment, bool zeroed) {
    lock_acquire(&extents.lock);
    struct extent *block =
        extent_allocate(whole_pages(size), max_size(alignment, PAGE_BYTES), EXTENT_LARGE);
    if (block) {
        claim_units(block, block->start);
        block->asked_bytes = size;
        extents.large_count++;
    }
    lock_release(&extents.lock);
    if (block) prepare_pages(block->start, block->end, zeroed);
    return block;
}

struct extent *large_lookup(uintptr_t address) {
    lock_acquire(&extents.lock);
    struct extent *block = large_find(address);
    lock_release(&extents.lock);
    return block;
}

/* A block that reaches a unit's first byte owns the unit, and the metadata of extents is never put
 * to another use, so the usual case needs no lock. */
struct extent *large_block_at(uintptr_t start) {
    uintptr_t unit = align_up(start, UNIT_BYTES);
    uintptr_t owner = space_contains(unit) ? LOAD(*space_owner(unit)) : 0;
    struct extent *block = (struct extent *)(owner - OWNER_IS_EXTENT);
    if (owner & OWNER_IS_EXTENT && LOAD(block->start) == start) return block;
    block = large_lookup(start);
    return block && block->start == start ? block : NULL;
}

static void forget(struct extent *block) {
    yield_units(block, align_down(block->start, UNIT_BYTES), block->end);
    extents.large_count--;
}

void large_free_locked(struct extent *block) {
    forget(block);
    extent_free(block);
}

bool large_free(uintptr_t start) {
    struct extent *block = large_block_at(start);
    if (!block) return false;
    huge_pages_observe(start, block->end);
    lock_acquire(&extents.lock);
    bool found = large_find(start) == block; /* Another thread may have freed it too. */
    if (found) large_free_locked(block);
    lock_release(&extents.lock);
    purge_if_due();
    return found;
}

bool large_resize_in_place(struct extent *block, size_t size, bool zeroed) {
    uintptr_t old_end = block->end;
    bool grows = size >= block->asked_bytes;
    block->asked_bytes = size;
    if (whole_pages(size) == extent_size(block) || (grows && size < extent_size(block)))
        return true;
    if (grows) huge_pages_observe(block->start, old_end);
    lock_acquire(&extents.lock);
    bool resized = extent_resize(block, whole_pages(size));
    if (block->end > old_end) claim_units(block, old_end);
    if (block->end < old_end) yield_units(block, align_up(block->end, UNIT_BYTES), old_end);
    lock_release(&extents.lock);
    if (block->end > old_end) prepare_pages(old_end, block->end, zeroed);
    if (block->end < old_end) purge_if_due();
    return resized;
}

size_t large_size_for_move(const struct extent *block, size_t size) {
    return extent_size(block) < REMAP_BYTES ? size_with_headroom(extent_size(block), size) : size;
}

void large_move(struct extent *from, struct extent *to, size_t asked_bytes) {
    to->asked_bytes = asked_bytes;
    size_t size = extent_size(from), moved = 0;
    bool refilled = true;
    /* Moved pages would take the program's alterations with them, to where none are recorded. */
    if (size >= REMAP_BYTES && !space_count_flag(PAGE_ALTERED, from->start, from->end)) {
        /* The lock keeps other threads from using up an address space limit meanwhile. */
        lock_acquire(&extents.lock);
        moved = os_memory_move(from->start, to->start, size);
        space_mark_clean(from->start, from->start + moved);
        refilled = !moved || os_memory_map(from->start, moved) == OS_MAPPED;
        lock_release(&extents.lock);
    }
    memcpy((void *)(to->start + moved), (void *)(from->start + moved), size - moved);
    lock_acquire(&extents.lock);
    forget(from);
    (refilled ? extent_free : extent_abandon)(from);
    lock_release(&extents.lock);
    purge_if_due();
}

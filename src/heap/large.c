#include "heap/large.h"

#include <string.h>

#include "heap/purge.h"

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

static void forget(struct extent *block) {
    yield_units(block, align_down(block->start, UNIT_BYTES), block->end);
    extents.large_count--;
}

void large_free_locked(struct extent *block) {
    forget(block);
    extent_free(block);
}

bool large_free(uintptr_t start) {
    lock_acquire(&extents.lock);
    struct extent *block = large_find(start);
    bool found = block && block->start == start;
    if (found) large_free_locked(block);
    lock_release(&extents.lock);
    purge_if_due();
    return found;
}

bool large_resize_in_place(struct extent *block, size_t size, bool zeroed) {
    uintptr_t old_end = block->end;
    if (whole_pages(size) == extent_size(block)) return true;
    lock_acquire(&extents.lock);
    bool resized = extent_resize(block, whole_pages(size));
    if (block->end > old_end) claim_units(block, old_end);
    if (block->end < old_end) yield_units(block, align_up(block->end, UNIT_BYTES), old_end);
    lock_release(&extents.lock);
    if (block->end > old_end) prepare_pages(old_end, block->end, zeroed);
    if (block->end < old_end) purge_if_due();
    return resized;
}

void large_move(struct extent *from, struct extent *to) {
    size_t size = extent_size(from), moved = 0;
    bool refilled = true;
    if (size >= REMAP_BYTES) {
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

#include "heap/extent.h"

#include "heap/free_lists.h"
#include "heap/metadata.h"
#include "heap/pages.h"
#include "os/area.h"

/* A small heap grows by little, so that it fits under the usual limit on locked memory. */
#define FIRST_GROWTH MIB
#define SMALL_GROWTH (128 * KIB)
#define SMALL_HEAP_BYTES (6 * MIB)

/* Releasing this many small pages takes about a third of a millisecond. */
#define RELEASE_BYTES (2 * CHUNK_BYTES)

/* The most new extents that one step needs: a gap and new space, or both ends of a cut. Setting
 * them aside first means that nothing fails half-way. */
enum { SPARES_NEEDED = 2, SPARES_AT_ONCE = 4 };

struct extents extents;

static struct extent *spares; /* linked through `above` */
static size_t spare_count;

static void put_spare(struct extent *spare) {
    spare->above = spares;
    spares = spare;
    spare_count++;
}

static struct extent *take_spare(void) {
    struct extent *spare = spares;
    spares = spare->above;
    spare_count--;
    return spare;
}

/* May let go of the lock. */
static bool set_spares_aside(void) {
    if (LIKELY(spare_count >= SPARES_NEEDED)) return true;
    size_t each = align_up(sizeof *spares, CACHE_LINE_BYTES);
    lock_release(&extents.lock);
    char *made = metadata_allocate(SPARES_AT_ONCE * each);
    lock_acquire(&extents.lock);
    for (size_t index = 0; made && index < SPARES_AT_ONCE; index++)
        put_spare((void *)(made + index * each));
    return spare_count >= SPARES_NEEDED;
}

/* The new extent is free and clean, and on no free list. `below` is NULL only for the first. */
static struct extent *insert_above(struct extent *below, uintptr_t start, uintptr_t end) {
    struct extent *extent = take_spare();
    extent->start = start;
    extent->end = end;
    extent->below = below;
    extent->above = below ? below->above : NULL;
    extent->use = EXTENT_FREE;
    extent->state = 0;
    extent->dirty_bytes = extent->release_below = 0;
    *(below ? &below->above : &extents.lowest) = extent;
    *(extent->above ? &extent->above->below : &extents.highest) = extent;
    return extent;
}

static void add_dirty(struct extent *extent, uintptr_t start, uintptr_t end, size_t bytes) {
    if (!bytes) return;
    extent->dirty_start = extent->dirty_bytes ? min_size(extent->dirty_start, start) : start;
    extent->dirty_end = extent->dirty_bytes ? max_size(extent->dirty_end, end) : end;
    extent->dirty_bytes += bytes;
}

static void absorb_above(struct extent *extent) {
    struct extent *above = extent->above;
    add_dirty(extent, above->dirty_start, above->dirty_end, above->dirty_bytes);
    extent->end = above->end;
    extent->above = above->above;
    *(extent->above ? &extent->above->below : &extents.highest) = extent;
    put_spare(above);
}

/* Cuts an unlisted extent in two and returns the upper part. */
static struct extent *split(struct extent *extent, uintptr_t at) {
    struct extent *upper = insert_above(extent, at, extent->end);
    extent->end = at;
    if (!extent->dirty_bytes || at >= extent->dirty_end) return upper;
    size_t lower_bytes = excess_over(at, extent->dirty_start);
    if (lower_bytes && extent->dirty_bytes != extent->dirty_end - extent->dirty_start)
        lower_bytes =
            lower_bytes < extent->dirty_end - at
                ? space_count_flag(PAGE_DIRTY, extent->dirty_start, at)
                : extent->dirty_bytes - space_count_flag(PAGE_DIRTY, at, extent->dirty_end);
    add_dirty(upper, max_size(at, extent->dirty_start), extent->dirty_end,
              extent->dirty_bytes - lower_bytes);
    extent->dirty_bytes = lower_bytes;
    extent->dirty_end = at;
    return upper;
}

static bool is_free(const struct extent *extent) { return extent && extent->use == EXTENT_FREE; }

static struct extent *merge_and_list(struct extent *extent) {
    extent->use = EXTENT_FREE;
    extent->state = 0;
    if (is_free(extent->above)) {
        free_lists_remove(extent->above);
        absorb_above(extent);
    }
    if (is_free(extent->below)) {
        extent = extent->below;
        free_lists_remove(extent);
        absorb_above(extent);
    }
    free_lists_add(extent);
    return extent;
}

static uintptr_t growth_to(uintptr_t end) {
    size_t span = max_size(end - space.base, FIRST_GROWTH);
    return space.base + align_up(span, span < SMALL_HEAP_BYTES ? SMALL_GROWTH : CHUNK_BYTES);
}

/* Maps more at the top, where the free space starts at `lowest`, stepping over what is in the way.
 * Returns where the new space starts, or 0. */
static uintptr_t map_more(uintptr_t lowest, size_t size, size_t alignment) {
    uintptr_t top = space.base + space.span;
    for (size_t gap = 0;; gap = max_size(2 * gap, GIB)) {
        uintptr_t start = gap ? align_up(top + gap, CHUNK_BYTES) : top;
        uintptr_t end = growth_to(align_up(gap ? start : lowest, alignment) + size);
        enum os_map_result result = space_grow(start - top, end - start);
        if (result != OS_OCCUPIED) return result == OS_MAPPED ? start : 0;
    }
}

/* Tries to give the highest extent room for `size` bytes so aligned, which it lacks. Lets go of the
 * lock, so the caller must look again. Fails only if memory has run out. */
static bool grow(size_t size, size_t alignment) {
    ASSERT_LOCKED(&extents.lock);
    uintptr_t top = extents.highest ? extents.highest->end : space.base;
    uintptr_t lowest =
        is_free(extents.highest) ? extents.highest->start : max_size(top, space.base + UNIT_BYTES);
    struct extent *kept[SPARES_NEEDED] = {take_spare(), take_spare()};
    lock_release(&extents.lock);

    lock_acquire(&mapping_lock);
    bool has_grown = space.base + space.span != top;
    uintptr_t start = has_grown ? 0 : map_more(lowest, size, alignment);
    lock_acquire(&extents.lock);
    for (size_t index = 0; index < SPARES_NEEDED; index++) put_spare(kept[index]);
    if (start) {
        start = max_size(start, space.base + UNIT_BYTES);
        if (start > top) insert_above(extents.highest, top, start)->use = EXTENT_UNUSABLE;
        merge_and_list(insert_above(extents.highest, start, space.base + space.span));
    }
    lock_release(&mapping_lock);
    return start || has_grown;
}

/* Cuts [start, end) out of a listed extent, and makes it busy. */
static struct extent *take(struct extent *extent, uintptr_t start, uintptr_t end) {
    free_lists_remove(extent);
    if (start > extent->start) {
        extent = split(extent, start);
        free_lists_add(extent->below);
    }
    if (end < extent->end) free_lists_add(split(extent, end));
    extent->use = EXTENT_BUSY;
    extents.least_idle_bytes = min_size(extents.least_idle_bytes, extents.idle_bytes);
    return extent;
}

/* May let go of the lock. On failure the extent is gone. */
static enum os_map_result map_taken(struct extent *extent) {
    if (extent->dirty_bytes == extent_size(extent) ||
        space_find_mapped(extent->start, extent->end, false) == extent->end)
        return OS_MAPPED;
    lock_release(&extents.lock);
    enum os_map_result result = space_map(extent->start, extent->end);
    lock_acquire(&extents.lock);
    if (result == OS_NO_MEMORY) merge_and_list(extent);
    if (result == OS_OCCUPIED) extent->use = EXTENT_UNUSABLE;
    return result;
}

/* `change` may have wrapped round, to subtract. */
static void account(enum extent_use use, size_t change) {
    ASSERT_LOCKED(&extents.lock);
    size_t *total = use == EXTENT_ARENA ? &extents.arena_bytes : &extents.large_bytes;
    STORE(*total, *total + change);
}

static bool has_room(const struct extent *extent, size_t size, size_t alignment) {
    return is_free(extent) && align_up(extent->start, alignment) + size <= extent->end;
}

struct extent *extent_allocate(size_t size, size_t alignment, enum extent_use use) {
    while (size <= OS_HEAP_ROOM && alignment <= OS_HEAP_ROOM && set_spares_aside()) {
        struct extent *extent = free_lists_find(size, alignment);
        if (!extent) extent = extents.highest; /* which may be beyond the reach of the probes */
        if (!has_room(extent, size, alignment)) {
            if (grow(size, alignment)) continue;
            break;
        }
        uintptr_t start = align_up(extent->start, alignment);
        enum os_map_result result = map_taken(extent = take(extent, start, start + size));
        if (result == OS_NO_MEMORY) break;
        if (result == OS_OCCUPIED) continue;
        extent->use = (uint8_t)use;
        account(use, size);
        return extent;
    }
    return NULL;
}

bool extent_extend(struct extent *extent, size_t size) {
    size_t added = size - extent_size(extent);
    if (size > OS_HEAP_ROOM || !set_spares_aside()) return false;
    const struct extent *last = is_free(extent->above) ? extent->above : extent;
    if (last == extents.highest && !has_room(extent->above, added, PAGE_BYTES) &&
        !(grow(added, PAGE_BYTES) && set_spares_aside()))
        return false;
    if (!has_room(extent->above, added, PAGE_BYTES) ||
        map_taken(take(extent->above, extent->end, extent->end + added)) != OS_MAPPED)
        return false;
    extent->dirty_bytes = 0;
    absorb_above(extent);
    account(extent->use, added);
    return true;
}

struct extent *extent_retire(struct extent *extent, size_t offset) {
    if (offset && !set_spares_aside()) return NULL;
    account(extent->use, offset - extent_size(extent));
    extent->dirty_bytes = 0;
    if (offset) extent = split(extent, extent->start + offset);
    extent->use = EXTENT_BUSY;
    return extent;
}

struct extent *extent_free(struct extent *extent, size_t dirty_bytes) {
    extent->dirty_bytes = 0;
    add_dirty(extent, extent->start, extent->end, dirty_bytes);
    return merge_and_list(extent);
}

/* No purge comes to what is clean already, so the block that completes a long stretch unmaps it. */
static void free_clean(struct extent *extent) {
    bool can_cut = set_spares_aside();
    uintptr_t start = align_down(extent->start, UNMAP_BYTES),
              end = align_up(extent->end, UNMAP_BYTES);
    extent = extent_free(extent, 0);
    start = max_size(start, align_up(extent->start, UNMAP_BYTES));
    end = min_size(end, align_down(extent->end, UNMAP_BYTES));
    if (!can_cut || start >= end || space_find_mapped(start, end, true) == end ||
        space_find_flag(PAGE_DIRTY, start, end, true) < end)
        return;
    extent = take(extent, start, end);
    lock_release(&extents.lock);
    space_unmap(start, end);
    lock_acquire(&extents.lock);
    extent_free(extent, 0);
}

void extent_give_back(struct extent *extent, bool is_ordinary) {
    size_t dirty_bytes = space_count_flag(PAGE_DIRTY, extent->start, extent->end);
    lock_acquire(&extents.lock);
    if (is_ordinary && !dirty_bytes)
        free_clean(extent);
    else if (is_ordinary)
        extent_free(extent, dirty_bytes);
    else
        extent->use = EXTENT_UNUSABLE;
    lock_release(&extents.lock);
}

/* What others have taken meanwhile is resident without counting as dirty, which is harmless. */
void extents_note_resident(struct extent *extent, uintptr_t end) {
    lock_acquire(&extents.lock);
    while ((extent = extent->above) && extent->start < end) {
        if (!is_free(extent)) continue;
        uintptr_t last = min_size(end, extent->end);
        free_lists_remove(extent);
        add_dirty(extent, extent->start, last, space_mark_dirty(extent->start, last));
        free_lists_add(extent);
    }
    lock_release(&extents.lock);
}

/* Works down from the top, because allocation starts at the bottom; and in whole chunks, so that
 * huge pages are dropped and not split. */
static struct range next_to_release(const struct extent *extent) {
    uintptr_t end = extent->dirty_end;
    if (extent->release_below > extent->dirty_start) end = min_size(end, extent->release_below);
    return (struct range){max_size(extent->dirty_start, align_up(end - RELEASE_BYTES, CHUNK_BYTES)),
                          end};
}

/* What is to be unmapped once that is released, which is nothing unless it ends a long clean
 * stretch. */
static struct range next_to_unmap(const struct extent *extent, struct range released) {
    uintptr_t clean_start = released.start == extent->dirty_start ? extent->start : released.start;
    if (released.end != extent->dirty_end || extent->end - clean_start < UNMAP_BYTES)
        return (struct range){0};
    return (struct range){max_size(clean_start, released.start - UNMAP_BYTES),
                          min_size(extent->end, released.end + UNMAP_BYTES)};
}

struct release extents_release_some(void) {
    lock_acquire(&extents.lock);
    bool can_cut = set_spares_aside();
    struct extent *extent = free_lists_longest_idle();
    if (!extent) {
        lock_release(&extents.lock);
        return (struct release){.is_over = true};
    }
    struct range whole = {extent->start, extent->end};
    struct range dirty = can_cut ? next_to_release(extent) : whole,
                 spare = next_to_unmap(extent, dirty);
    struct range taken = !can_cut ? whole : spare.end ? spare : dirty;
    bool is_last = dirty.start <= extent->dirty_start;
    extent = take(extent, taken.start, taken.end);
    lock_release(&extents.lock);

    struct release result = {extent->dirty_bytes, pages_release(dirty.start, dirty.end), false};
    size_t locked_bytes = result.tried_bytes - result.released_bytes;
    if (!locked_bytes && spare.end) space_unmap(spare.start, spare.end);

    lock_acquire(&extents.lock);
    extent = extent_free(extent, locked_bytes);
    extent->release_below = is_last || extent->dirty_end <= dirty.start ? 0 : dirty.start;
    if (!is_last && extent->dirty_bytes) free_lists_keep_longest_idle(extent);
    lock_release(&extents.lock);
    return result;
}

/* Only when memory has run out, so it may keep the lock. */
void extents_unmap_all_free(void) {
    lock_acquire(&extents.lock);
    for (struct extent *extent = extents.lowest; extent; extent = extent->above) {
        if (!is_free(extent) || extent_size(extent) < CHUNK_BYTES) continue;
        free_lists_remove(extent);
        space_unmap(extent->start, extent->end);
        if (extent->dirty_bytes)
            extent->dirty_bytes =
                space_count_flag(PAGE_DIRTY, extent->dirty_start, extent->dirty_end);
        free_lists_add(extent);
    }
    lock_release(&extents.lock);
}

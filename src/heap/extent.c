#include "heap/extent.h"

#include "heap/free_lists.h"
#include "heap/metadata.h"
#include "os/area.h"

/* A clean stretch this long is unmapped, so that the program can use the address space itself
 * under a limit. Shorter ones stay, because each hole costs the process one of its mappings. */
#define UNMAP_BYTES (16 * MIB)

/* The most new extents that one allocation or resize needs: a gap, new space, and both ends of a
 * cut. Setting them aside first means that nothing fails half-way. */
enum { SPARES_NEEDED = 4 };

struct extents extents;

static struct extent *spares; /* linked through `above` */
static size_t spare_count;

static void put_spare(struct extent *spare) {
    spare->above = spares;
    spares = spare;
    spare_count++;
}

static bool set_spares_aside(void) {
    while (spare_count < SPARES_NEEDED) {
        struct extent *spare = metadata_allocate(sizeof *spare);
        if (!spare) return false;
        put_spare(spare);
    }
    return true;
}

/* The new extent is free and clean, and on no free list. `below` is NULL only for the first. */
static struct extent *insert_above(struct extent *below, uintptr_t start, uintptr_t end) {
    struct extent *extent = spares;
    spares = extent->above;
    spare_count--;
    extent->start = start;
    extent->end = end;
    extent->below = below;
    extent->above = below ? below->above : NULL;
    extent->use = EXTENT_FREE;
    extent->state = 0;
    extent->dirty_bytes = 0;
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
        lower_bytes = space_count_flag(PAGE_DIRTY, extent->dirty_start, at);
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

/* Makes the highest extent a free one that has room for `size` bytes so aligned. */
static struct extent *grow(size_t size, size_t alignment) {
    ASSERT_LOCKED(&extents.lock);
    uintptr_t top = space.base + space.span;
    for (size_t gap = 0;; gap = max_size(2 * gap, GIB)) {
        uintptr_t start = top + gap;
        if (!gap && is_free(extents.highest)) start = extents.highest->start;
        if (start == space.base) start += UNIT_BYTES;
        uintptr_t end = align_up(align_up(start, alignment) + size, CHUNK_BYTES);
        if (end <= top) return extents.highest; /* It fitted, beyond the reach of the probes. */
        enum os_map_result result = space_grow(gap, end - top - gap);
        if (result == OS_NO_MEMORY) return NULL;
        if (result == OS_OCCUPIED) continue;
        if (start > top) insert_above(extents.highest, top, start)->use = EXTENT_UNUSABLE;
        return merge_and_list(insert_above(extents.highest, max_size(start, top), end));
    }
}

/* Cuts [start, end) out of a listed extent and maps it. */
static struct extent *take(struct extent *extent, uintptr_t start, uintptr_t end,
                           enum os_map_result *result) {
    if ((*result = space_map(start, end)) == OS_NO_MEMORY) return NULL;
    free_lists_remove(extent);
    if (start > extent->start) {
        extent = split(extent, start);
        free_lists_add(extent->below);
    }
    if (end < extent->end) free_lists_add(split(extent, end));
    extent->use = EXTENT_UNUSABLE;
    extent->dirty_bytes = 0;
    return *result == OS_MAPPED ? extent : NULL;
}

/* `change` may have wrapped round, to subtract. */
static void account(enum extent_use use, size_t change) {
    ASSERT_LOCKED(&extents.lock);
    size_t *total = use == EXTENT_ARENA ? &extents.arena_bytes : &extents.large_bytes;
    STORE(*total, *total + change);
}

struct extent *extent_allocate(size_t size, size_t alignment, enum extent_use use) {
    if (size > OS_HEAP_ROOM || alignment > OS_HEAP_ROOM) return NULL;
    enum os_map_result result;
    do {
        if (!set_spares_aside()) return NULL;
        struct extent *extent = free_lists_find(size, alignment);
        if (!extent && !(extent = grow(size, alignment))) return NULL;
        uintptr_t start = align_up(extent->start, alignment);
        if ((extent = take(extent, start, start + size, &result))) {
            extent->use = (uint8_t)use;
            account(use, size);
            return extent;
        }
    } while (result == OS_OCCUPIED);
    return NULL;
}

static void make_free(struct extent *extent) {
    if (!space_restore(extent->start, extent->end)) {
        extent->use = EXTENT_UNUSABLE;
        return;
    }
    add_dirty(extent, extent->start, extent->end,
              space_count_flag(PAGE_DIRTY, extent->start, extent->end));
    merge_and_list(extent);
}

void extent_free(struct extent *extent) {
    account(extent->use, -extent_size(extent));
    make_free(extent);
}

void extent_abandon(struct extent *extent) {
    account(extent->use, -extent_size(extent));
    extent->use = EXTENT_UNUSABLE;
}

static bool extend(struct extent *extent, uintptr_t end) {
    uintptr_t reach = is_free(extent->above) ? extent->above->end : extent->end;
    if (reach < end && reach == space.base + space.span) grow(end - extent->end, PAGE_BYTES);
    if (!is_free(extent->above) || extent->above->end < end) return false;
    enum os_map_result result;
    if (!take(extent->above, extent->end, end, &result)) return false;
    absorb_above(extent);
    return true;
}

bool extent_resize(struct extent *extent, size_t size) {
    size_t old_size = extent_size(extent);
    if (size > OS_HEAP_ROOM || !set_spares_aside()) return false;
    if (size > old_size && !extend(extent, extent->start + size)) return false;
    if (size < old_size) make_free(split(extent, extent->start + size));
    account(extent->use, size - old_size);
    return true;
}

void extent_note_idle(struct extent *extent, uintptr_t start, uintptr_t end) {
    free_lists_remove(extent);
    add_dirty(extent, start, end, space_mark_dirty(start, end));
    free_lists_add(extent);
}

/* Works down from the top, because allocation starts at the bottom. */
static size_t release_from(struct extent *extent, size_t bytes) {
    size_t released = 0, budget = min_size(bytes, extent->dirty_bytes);
    uintptr_t end = extent->dirty_end, start = end;
    while (released < budget && start > extent->dirty_start) {
        uintptr_t step_end = start;
        /* Whole chunks, so that huge pages are dropped and not split. */
        start = max_size(extent->dirty_start, align_down(start - (budget - released), CHUNK_BYTES));
        released += space_release(start, step_end);
    }
    free_lists_remove(extent);
    extent->dirty_bytes -= released;
    if (released && !space_count_flag(PAGE_DIRTY, start, end)) {
        extent->dirty_end = start;
        uintptr_t clean_start = extent->dirty_bytes ? start : extent->start;
        if (extent->end - clean_start >= UNMAP_BYTES)
            space_unmap(max_size(clean_start, start - UNMAP_BYTES),
                        min_size(extent->end, end + UNMAP_BYTES));
    }
    free_lists_add(extent);
    return released;
}

size_t extents_release(size_t bytes) {
    size_t released = 0;
    /* Locked pages stay idle for ever, so no extent gets a second turn. */
    for (size_t turns = extents.free_count; turns && released < bytes; turns--) {
        struct extent *extent = free_lists_longest_idle();
        if (!extent) break;
        released += release_from(extent, bytes - released);
    }
    return released;
}

void extents_unmap_all_free(void) {
    for (struct extent *extent = extents.lowest; extent; extent = extent->above) {
        if (!is_free(extent) || extent_size(extent) < CHUNK_BYTES) continue;
        free_lists_remove(extent);
        space_unmap(extent->start, extent->end);
        if (extent->dirty_bytes)
            extent->dirty_bytes =
                space_count_flag(PAGE_DIRTY, extent->dirty_start, extent->dirty_end);
        free_lists_add(extent);
    }
}

#include "heap/pages.h"

#include <string.h>

#include "os/alias.h"

/* The kernel holds off other threads' calls to mmap while it releases, so one call does this much.
 */
#define LONGEST_RELEASE (8 * MIB)
/* A range that is refused is halved to get round its locked pages, so many times at most. */
enum { HALVINGS = 32 };

/* Less than this is cleared without a look; from the second size, fresh pages beat reading pages
 * that were never touched; and from the third they beat clearing even full ones. */
#define ZERO_BLINDLY_BYTES (4 * PAGE_BYTES)
#define RELEASE_SPARSE_BYTES MIB
#define RELEASE_FILLED_BYTES (32 * MIB)

static BULKY OWN_CACHE_LINE char zeros[PAGE_BYTES];

static bool has_flag(enum page_flag flag, uintptr_t page) {
    return space_contains(page) && space_count_flag(flag, page, page + PAGE_BYTES);
}

ptrdiff_t pages_mappings_added(uintptr_t start, uintptr_t end, bool is_merged) {
    bool follows_merged = has_flag(PAGE_MERGED, start - PAGE_BYTES);
    ptrdiff_t edges = is_merged ? 2 : follows_merged + has_flag(PAGE_MERGED, end);
    for (uintptr_t page = start; page <= end; page += PAGE_BYTES) {
        bool was_merged = has_flag(PAGE_MERGED, page);
        edges -= (follows_merged || was_merged) && !has_flag(PAGE_JOINED, page);
        follows_merged = was_merged;
    }
    return edges;
}

void pages_note_mapping(uintptr_t start, uintptr_t end, bool is_merged) {
    (is_merged ? space_set_flag : space_clear_flag)(PAGE_MERGED, start, end);
    space_clear_flag(PAGE_JOINED, start, space_contains(end) ? end + PAGE_BYTES : end);
    if (is_merged) space_set_flag(PAGE_JOINED, start + PAGE_BYTES, end);
}

bool pages_would_cut_run(uintptr_t start, uintptr_t end) {
    return LOAD(space.has_replaceable_pages) &&
           (has_flag(PAGE_JOINED, start) || has_flag(PAGE_JOINED, end)) &&
           !space_count_flag(PAGE_ALTERED, start, end) &&
           pages_mappings_added(start, end, false) > 0;
}

static bool replace(uintptr_t start, uintptr_t end) {
    if (start >= end) return true;
    if (!os_alias_restore(start, end - start)) return false;
    pages_note_mapping(start, end, false);
    space_clear_flag(PAGE_ALTERED, start, end);
    space_mark_clean(start, end);
    return true;
}

static bool replace_flagged(enum page_flag flag, uintptr_t start, uintptr_t end) {
    while (start < end && (start = space_find_flag(flag, start, end, true)) < end) {
        uintptr_t run_end = space_find_flag(flag, start, end, false);
        if (flag == PAGE_ALTERED ? !pages_reset(start, run_end) : !replace(start, run_end))
            return false;
    }
    return true;
}

bool pages_restore(uintptr_t start, uintptr_t end) {
    return !LOAD(space.has_replaceable_pages) ||
           (replace_flagged(PAGE_MERGED, start, end) && replace_flagged(PAGE_ALTERED, start, end));
}

bool pages_reset(uintptr_t start, uintptr_t end) {
    pages_release(start, end); /* in steps, which mmap would not take */
    space_clear_flag(PAGE_ALTERED, start, end);
    if (end - start >= UNMAP_BYTES) space_unmap(start, end);
    for (uintptr_t run_end; (start = space_find_mapped(start, end, true)) < end; start = run_end)
        if (!replace(start, run_end = space_find_mapped(start, end, false))) return false;
    return true;
}

void pages_note_huge(uintptr_t start, uintptr_t end) {
    for (start = align_down(start, CHUNK_BYTES); start < end; start += CHUNK_BYTES)
        STORE(space_chunk(start)->may_be_huge, true);
}

/* A page that a child shares cannot be split, so after a fork it is tried every time. */
void pages_split_huge(uintptr_t page) {
    if (!LOAD(space_chunk(page)->may_be_huge)) return;
    os_memory_split_huge_page(page);
    if (!LOAD(space.has_forked)) STORE(space_chunk(page)->may_be_huge, false);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than HALVINGS.
static size_t release_unlocked(uintptr_t start, uintptr_t end, int *halvings) {
    if (os_memory_release(start, end - start)) return space_mark_clean(start, end);
    if (end - start == PAGE_BYTES || --*halvings < 0) return 0;
    uintptr_t middle = align_down(start + (end - start) / 2, PAGE_BYTES);
    size_t released = release_unlocked(start, middle, halvings);
    return released + release_unlocked(middle, end, halvings);
}

size_t pages_release(uintptr_t start, uintptr_t end) {
    size_t released = 0;
    while (start < end && (start = space_find_flag(PAGE_DIRTY, start, end, true)) < end) {
        /* One call covers clean pages between dirty ones, but not a hole in the mapping. */
        uintptr_t limit = min_size(end, align_down(start + LONGEST_RELEASE, CHUNK_BYTES));
        uintptr_t run_end = space_find_mapped(start, limit, false);
        if (start % CHUNK_BYTES) pages_split_huge(start);
        if (run_end % CHUNK_BYTES) pages_split_huge(run_end - PAGE_BYTES);
        released += release_unlocked(start, run_end, &(int){HALVINGS});
        start = run_end;
    }
    return released;
}

/* An odd number of pages apart, so that touching one page in 2^n does not pass for filling. */
bool pages_look_filled(uintptr_t start, uintptr_t end, bool (*is_readable)(uintptr_t page)) {
    enum { SAMPLES = 4 };
    start = align_up(start, PAGE_BYTES);
    size_t stride = align_down((end - start) / (SAMPLES + 1), 2 * PAGE_BYTES) + PAGE_BYTES;
    for (size_t sample = 1; sample <= SAMPLES && start + (sample * stride + PAGE_BYTES) <= end;
         sample++) {
        uintptr_t page = start + sample * stride;
        if ((is_readable && !is_readable(page)) || !memcmp((void *)page, zeros, PAGE_BYTES))
            return false;
    }
    return true;
}

/* Reading leaves an untouched page as it is, and saves the fault that would copy a shared one. */
static void zero_where_needed(uintptr_t start, uintptr_t end) {
    for (size_t size; start < end; start += size) {
        size = min_size(PAGE_BYTES - start % PAGE_BYTES, end - start);
        if (memcmp((void *)start, zeros, size) != 0) memset((void *)start, 0, size);
    }
}

static void zero_dirty(uintptr_t start, uintptr_t end) {
    size_t shared = LOAD(space.maybe_shared_bytes);
    if (shared) STORE(space.maybe_shared_bytes, excess_over(shared, end - start));
    if (!shared && (end - start < ZERO_BLINDLY_BYTES || pages_look_filled(start, end, NULL)))
        memset((void *)start, 0, end - start);
    else
        zero_where_needed(start, end);
}

void pages_zero(uintptr_t start, uintptr_t end) {
    for (uintptr_t run_end;
         start < end && (start = space_find_flag(PAGE_DIRTY, start, end, true)) < end;
         start = run_end) {
        run_end = space_find_flag(PAGE_DIRTY, start, end, false);
        size_t size = run_end - start;
        bool releases = size >= RELEASE_SPARSE_BYTES && (start | run_end) % PAGE_BYTES == 0 &&
                        (size >= RELEASE_FILLED_BYTES || !pages_look_filled(start, run_end, NULL));
        if (!releases || pages_release(start, run_end) < size) zero_dirty(start, run_end);
        if (releases) space_mark_dirty(start, run_end);
    }
}

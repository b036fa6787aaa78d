#include "heap/space.h"

#include <string.h>

#include "os/alias.h"
#include "os/area.h"

struct space space;

void space_init(void) {
    space.base = os_areas_place();
    space.classes = os_area_start(AREA_CLASSES);
    space.chunks = os_area_start(AREA_CHUNKS);
}

static void set_mapped(uintptr_t start, uintptr_t end, bool mapped) {
    for (uintptr_t at = start; at < end; at += CHUNK_BYTES) space_chunk(at)->mapped = mapped;
    STORE(space.mapped_bytes, space.mapped_bytes + (mapped ? end - start : start - end));
}

enum os_map_result space_grow(size_t gap, size_t size) {
    size_t span = space.span + gap + size;
    if (span > OS_HEAP_ROOM) return OS_NO_MEMORY;
    uintptr_t start = space.base + space.span + gap;
    enum os_map_result result = os_memory_map(start, size);
    if (result != OS_MAPPED) return result;
    if (!os_area_grow(AREA_CLASSES, span / UNIT_BYTES) ||
        !os_area_grow(AREA_CHUNKS, span / CHUNK_BYTES * sizeof(struct chunk))) {
        os_memory_unmap(start, size);
        return OS_NO_MEMORY;
    }
    set_mapped(start, start + size, true);
    __atomic_store_n(&space.span, span, __ATOMIC_RELEASE);
    if (space.fast_size_limit) STORE(space.fast_span, span);
    return OS_MAPPED;
}

static uintptr_t find_chunk(uintptr_t at, uintptr_t end, bool mapped) {
    while (at < end && space_chunk(at)->mapped != mapped) at += CHUNK_BYTES;
    return at;
}

enum os_map_result space_map(uintptr_t start, uintptr_t end) {
    start = align_down(start, CHUNK_BYTES);
    while ((start = find_chunk(start, end, false)) < end) {
        uintptr_t run_end = find_chunk(start, end, true);
        enum os_map_result result = os_memory_map(start, run_end - start);
        if (result != OS_MAPPED) return result;
        set_mapped(start, run_end, true);
    }
    return OS_MAPPED;
}

void space_unmap(uintptr_t start, uintptr_t end) {
    start = align_up(start, CHUNK_BYTES);
    end = align_down(end, CHUNK_BYTES);
    while ((start = find_chunk(start, end, true)) < end) {
        uintptr_t run_end = find_chunk(start, end, false);
        if (!os_memory_unmap(start, run_end - start)) return;
        set_mapped(start, run_end, false);
        space_mark_clean(start, run_end);
    }
}

static size_t first_page(uintptr_t start) { return (start - space.base) / PAGE_BYTES; }
static size_t end_page(uintptr_t end) { return first_page(end + PAGE_BYTES - 1); }

static uint64_t *flag_word(enum page_flag flag, size_t page) {
    return &space.chunks[page / CHUNK_PAGES].page_flags[flag][page % CHUNK_PAGES / WORD_BITS];
}

/* Neighbours under different locks share words, hence the atomic update. */
static size_t change_flag(enum page_flag flag, uintptr_t start, uintptr_t end, bool value) {
    size_t changed = 0, last = end_page(end);
    for (size_t page = first_page(start); page < last; page = bits_next_word(page)) {
        uint64_t *word = flag_word(flag, page);
        uint64_t wrong = (value ? ~LOAD(*word) : LOAD(*word)) & bits_word_mask(page, last);
        if (!wrong) continue;
        __atomic_fetch_xor(word, wrong, __ATOMIC_RELAXED);
        changed += count_bits(wrong);
    }
    return changed * PAGE_BYTES;
}

size_t space_set_flag(enum page_flag flag, uintptr_t start, uintptr_t end) {
    return change_flag(flag, start, end, true);
}

size_t space_clear_flag(enum page_flag flag, uintptr_t start, uintptr_t end) {
    return change_flag(flag, start, end, false);
}

size_t space_count_flag(enum page_flag flag, uintptr_t start, uintptr_t end) {
    size_t count = 0, last = end_page(end);
    for (size_t page = first_page(start); page < last; page = bits_next_word(page))
        count += count_bits(LOAD(*flag_word(flag, page)) & bits_word_mask(page, last));
    return count * PAGE_BYTES;
}

size_t space_mark_dirty(uintptr_t start, uintptr_t end) {
    size_t bytes = space_set_flag(PAGE_DIRTY, start, end);
    if (bytes) __atomic_fetch_add(&space.dirtied_bytes, bytes, __ATOMIC_RELAXED);
    return bytes;
}

size_t space_mark_clean(uintptr_t start, uintptr_t end) {
    size_t bytes = space_clear_flag(PAGE_DIRTY, start, end);
    if (bytes) __atomic_fetch_add(&space.cleaned_bytes, bytes, __ATOMIC_RELAXED);
    return bytes;
}

/* The first address of [start, end) whose page has the flag, or has not; or else `end`. */
static uintptr_t find_page(enum page_flag flag, uintptr_t start, uintptr_t end, bool value) {
    size_t last = end_page(end);
    for (size_t page = first_page(start); page < last; page = bits_next_word(page)) {
        uint64_t word = LOAD(*flag_word(flag, page));
        uint64_t found = (value ? word : ~word) & bits_word_mask(page, last);
        if (!found) continue;
        page = align_down(page, WORD_BITS) + lowest_bit(found);
        return max_size(start, space.base + page * PAGE_BYTES);
    }
    return end;
}

static bool replace_flagged(enum page_flag flag, uintptr_t start, uintptr_t end) {
    while (start < end && (start = find_page(flag, start, end, true)) < end) {
        uintptr_t run_end = find_page(flag, start, end, false);
        if (!os_alias_replace(start, run_end - start, -1, 0, NULL)) return false;
        space_clear_flag(flag, start, run_end);
        space_mark_clean(start, run_end);
    }
    return true;
}

bool space_restore(uintptr_t start, uintptr_t end) {
    return replace_flagged(PAGE_MERGED, start, end) && replace_flagged(PAGE_ALTERED, start, end);
}

size_t space_release(uintptr_t start, uintptr_t end) {
    size_t released = 0;
    while (start < end && (start = find_page(PAGE_DIRTY, start, end, true)) < end) {
        /* One call covers clean pages between dirty ones, but not a hole in the mapping. */
        uintptr_t run_end = min_size(end, find_chunk(align_down(start, CHUNK_BYTES), end, false));
        if (os_memory_release(start, run_end - start)) released += space_mark_clean(start, run_end);
        start = run_end;
    }
    return released;
}

void space_note_fork(void) { STORE(space.maybe_shared_bytes, space_dirty_bytes()); }

/* Slower than memset, unless it saves the fault that would copy a page shared by a fork. */
static void zero_where_needed(uintptr_t start, uintptr_t end) {
    static BULKY _Alignas(CACHE_LINE_BYTES) char zeros[PAGE_BYTES];
    STORE(space.maybe_shared_bytes, excess_over(LOAD(space.maybe_shared_bytes), end - start));
    for (size_t size; start < end; start += size) {
        size = min_size(PAGE_BYTES - start % PAGE_BYTES, end - start);
        if (memcmp((void *)start, zeros, size) != 0) memset((void *)start, 0, size);
    }
}

void space_zero(uintptr_t start, uintptr_t end) {
    while (start < end && (start = find_page(PAGE_DIRTY, start, end, true)) < end) {
        uintptr_t run_end = find_page(PAGE_DIRTY, start, end, false);
        if (LOAD(space.maybe_shared_bytes))
            zero_where_needed(start, run_end);
        else
            memset((void *)start, 0, run_end - start);
        start = run_end;
    }
}

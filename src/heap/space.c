#include "heap/space.h"

#include "os/area.h"

struct space space;
struct lock mapping_lock OWN_CACHE_LINE;

void space_init(void) {
    space.base = os_areas_place();
    space.classes = os_area_start(AREA_CLASSES);
    space.chunks = os_area_start(AREA_CHUNKS);
    space.slot_tests = os_area_start(AREA_SLOT_TESTS);
}

void space_note_fork(void) {
    STORE(space.maybe_shared_bytes, space_dirty_bytes());
    STORE(space.has_forked, true);
}

static void set_mapped(uintptr_t start, uintptr_t end, bool mapped) {
    for (uintptr_t at = start; at < end; at = align_down(at, CHUNK_BYTES) + CHUNK_BYTES) {
        size_t first = space_unit_in_chunk(at),
               last = min_size(first + (end - at) / UNIT_BYTES, CHUNK_UNITS);
        uint32_t *units = &space_chunk(at)->mapped_units,
                 bits = (uint32_t)bits_word_mask(first, last);
        STORE(*units, mapped ? *units | bits : *units & ~bits);
    }
    __atomic_fetch_add(&space.mapped_bytes, mapped ? end - start : start - end, __ATOMIC_RELAXED);
}

enum os_map_result space_grow(size_t gap, size_t size) {
    ASSERT_LOCKED(&mapping_lock);
    size_t span = space.span + gap + size, units = align_up(span, CHUNK_BYTES) / UNIT_BYTES;
    if (span > OS_HEAP_ROOM) return OS_NO_MEMORY;
    uintptr_t start = space.base + space.span + gap;
    enum os_map_result result = os_areas_map_beside(start, size);
    if (result != OS_MAPPED) return result;
    if (!os_area_grow(AREA_CLASSES, units) ||
        !os_area_grow(AREA_CHUNKS, units / CHUNK_UNITS * sizeof(struct chunk)) ||
        (space.key_secret && !os_area_grow(AREA_SLOT_TESTS, units * sizeof(struct slot_test)))) {
        os_memory_unmap(start, size);
        return OS_NO_MEMORY;
    }
    if (size < CHUNK_BYTES) os_memory_advise_huge(start, size, false);
    set_mapped(start, start + size, true);
    __atomic_store_n(&space.span, span, __ATOMIC_RELEASE);
    if (space.key_secret) STORE(space.fast_span, span);
    return OS_MAPPED;
}

uintptr_t space_find_mapped(uintptr_t start, uintptr_t end, bool mapped) {
    if (start < space.base && mapped) start = space.base;
    while (start < end && space_is_mapped(start) != mapped) {
        if (!space_contains(start)) return end;
        uint32_t units = LOAD(space_chunk(start)->mapped_units);
        size_t step = units == 0 || units == UINT32_MAX ? CHUNK_BYTES : UNIT_BYTES;
        start = align_down(start, step) + step;
    }
    return min_size(start, end);
}

enum os_map_result space_map(uintptr_t start, uintptr_t end) {
    enum os_map_result result = OS_MAPPED;
    lock_acquire(&mapping_lock);
    while (result == OS_MAPPED && (start = space_find_mapped(start, end, false)) < end) {
        uintptr_t run_end = align_up(space_find_mapped(start, end, true), CHUNK_BYTES);
        start = align_down(start, CHUNK_BYTES);
        if ((result = os_areas_map_beside(start, run_end - start)) == OS_MAPPED)
            set_mapped(start, run_end, true);
    }
    lock_release(&mapping_lock);
    return result;
}

/* A critical section, or a collection could take what the program then maps there for heap. */
void space_unmap(uintptr_t start, uintptr_t end) {
    start = align_up(start, CHUNK_BYTES);
    end = align_down(end, CHUNK_BYTES);
    os_critical_enter();
    while ((start = space_find_mapped(start, end, true)) < end) {
        uintptr_t run_end = space_find_mapped(start, end, false);
        if (!os_memory_unmap(start, run_end - start)) break;
        set_mapped(start, run_end, false);
        space_mark_clean(start, run_end);
    }
    os_critical_leave();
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
        if (wrong == UINT64_MAX)
            STORE(*word, value ? UINT64_MAX : 0);
        else if (value)
            __atomic_fetch_or(word, wrong, __ATOMIC_RELAXED);
        else
            __atomic_fetch_and(word, ~wrong, __ATOMIC_RELAXED);
        changed += count_bits(wrong);
    }
    return changed * PAGE_BYTES;
}

size_t space_set_flag(enum page_flag flag, uintptr_t start, uintptr_t end) {
    if (flag == PAGE_MERGED || flag == PAGE_ALTERED) STORE(space.has_replaceable_pages, true);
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

uintptr_t space_find_flag(enum page_flag flag, uintptr_t start, uintptr_t end, bool value) {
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

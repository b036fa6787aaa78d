#include "os/memory.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "os/call.h"
#include "os/message.h"

void os_memory_check_page_size(void) {
    size_t bytes = getauxval(AT_PAGESZ);
    if (bytes && bytes != PAGE_BYTES)
        os_die("pages of %zu bytes are not supported, only those of %zu", bytes, PAGE_BYTES);
}

enum os_map_result os_memory_map(uintptr_t start, size_t size) {
    int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    if (LOAD(os_filter_is_set) && !os_call_is_allowed(mmap, start, size, access, flags, -1))
        flags &= ~MAP_FIXED_NOREPLACE;
    long result = os_call(mmap, start, size, access, flags, -1, 0);
    if (result == -EAGAIN) return OS_OVER_LOCK_LIMIT;
    if (result < 0) return result == -EEXIST ? OS_OCCUPIED : OS_NO_MEMORY;
    if ((uintptr_t)result !=
        start) { /* Before Linux 4.17, or without the flag, the address is only a hint. */
        os_memory_unmap((uintptr_t)result, size);
        return OS_OCCUPIED;
    }
    if (size >= HUGE_PAGE_BYTES) os_memory_advise_huge(start, size, false);
    return OS_MAPPED;
}

bool os_memory_advise_huge(uintptr_t start, size_t size, bool wanted) {
    return os_call(madvise, start, size, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE) == 0;
}

static bool map_over(uintptr_t start, size_t size, int flags) {
    return os_call(mmap, start, size, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | flags, -1, 0) == (long)start;
}

void os_memory_map_neutral(uintptr_t start, size_t size) {
    if (!map_over(start, size, 0)) os_memory_repair(start, size);
}

bool os_memory_replace(uintptr_t start, size_t size) {
    return map_over(start, size, MAP_NORESERVE);
}

bool os_memory_unmap(uintptr_t start, size_t size) { return os_call(munmap, start, size) == 0; }

bool os_memory_release(uintptr_t start, size_t size) {
    return os_call(madvise, start, size, MADV_DONTNEED) == 0;
}

void os_memory_populate(uintptr_t start, size_t size) {
    os_call(madvise, start, size, MADV_POPULATE_WRITE);
}

static bool is_mapped(uintptr_t start, size_t size) {
    return os_call(madvise, start, size, MADV_NORMAL) != -ENOMEM;
}

bool os_memory_repair(uintptr_t start, size_t size) {
    if (is_mapped(start, size)) return false;
    if (!os_memory_unmap(start, size) || os_memory_map(start, size) != OS_MAPPED)
        os_die("the kernel took away memory at %p and will not map it again", (void *)start);
    return true;
}

static size_t move_once(uintptr_t from, uintptr_t to, size_t size) {
    if (os_call(mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == (long)to)
        return size;

    /* Since Linux 6.17 a range of several mappings can fail after the first few have moved. */
    size_t moved = 0;
    for (size_t step = (size_t)1 << highest_bit(size); step >= PAGE_BYTES; step /= 2)
        if (moved + step < size && !is_mapped(from + moved + step - PAGE_BYTES, PAGE_BYTES))
            moved += step;
    os_memory_repair(to + moved, size - moved);
    return moved;
}

/* Older kernels move only one mapping at a time, so after a failure the step is halved. */
size_t os_memory_move(uintptr_t from, uintptr_t to, size_t size) {
    enum { MAX_CALLS = 64 };
    size_t moved = 0, step = size;
    for (int calls = 0; moved < size && step && calls < MAX_CALLS; calls++) {
        size_t count = move_once(from + moved, to + moved, min_size(step, size - moved));
        moved += count;
        step = count ? 2 * step : align_down(min_size(step, size - moved) / 2, PAGE_BYTES);
        if (step > HUGE_PAGE_BYTES && !count)
            step = align_down(from + moved + step, HUGE_PAGE_BYTES) - from - moved;
    }
    return moved;
}

/* The call reads its set of signals, and only then finds that the operation is none. */
bool os_memory_is_readable(uintptr_t address) {
    return address && os_call(rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

/* The advice is taken back at once: the mapping merges with its neighbours again, and khugepaged
 * will not refill pages that we release later. The huge page stays. */
bool os_memory_fault_huge_page(uintptr_t start) {
    if (!os_memory_advise_huge(start, HUGE_PAGE_BYTES, true)) return false;
    *(volatile char *)start = 0;
    os_memory_advise_huge(start, HUGE_PAGE_BYTES, false);
    return true;
}

void os_memory_join_huge_page(uintptr_t start) {
    enum { COLLAPSE = 25 }; /* from Linux 6.1 */
    if (!os_memory_advise_huge(start, HUGE_PAGE_BYTES, true)) return;
    os_call(madvise, start, HUGE_PAGE_BYTES, COLLAPSE);
    os_memory_advise_huge(start, HUGE_PAGE_BYTES, false);
}

void os_memory_split_huge_page(uintptr_t page) { os_call(madvise, page, PAGE_BYTES, MADV_COLD); }

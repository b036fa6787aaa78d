#include "os/pages.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>

#include "base/text.h"
#include "os/call.h"
#include "os/file.h"
#include "os/kinds.h"
#include "os/proc.h"

/* PAGEMAP_SCAN, from Linux 6.7, which older headers lack. */
struct scan_request {
    uint64_t size, flags, start, end, walk_end, runs, run_limit, page_limit;
    uint64_t inverted, all_of, any_of, reported;
};
struct scan_run {
    uint64_t start, end, categories;
};
#define SCAN_IOCTL _IOWR('f', 16, struct scan_request)
enum { SCAN_ONLY_IF_TRACKED = 2 };
enum { IS_WRITTEN = 2, IS_FILE = 4, IS_PRESENT = 8, IS_SWAPPED = 16, IS_ZERO_PAGE = 32 };
/* From Linux 6.15. A guard page, as glibc 2.42 puts under a thread's stack, also counts as swapped.
 */
enum { IS_GUARD = 256 };

/* Bits of an entry read from the page map. */
enum { ENTRY_GUARD = 58, ENTRY_FILE = 61, ENTRY_SWAPPED = 62, ENTRY_PRESENT = 63 };

enum { BATCH = 512 };

static int page_map = -1;
static bool can_scan;

static struct scan_request private_pages = {.any_of = IS_PRESENT | IS_SWAPPED};

/* The kernel answers exactly this question thirty times faster than any other. */
static const struct scan_request written_pages = {
    .flags = SCAN_ONLY_IF_TRACKED, .all_of = IS_WRITTEN, .reported = IS_WRITTEN};

void os_count_range(struct range_visitor *counter, uintptr_t start, uintptr_t end) {
    ((struct range_counter *)counter)->bytes += end - start;
    ((struct range_counter *)counter)->last_start = start;
}

/* Returns how far it got, which is `end` unless the kernel refused. */
static uintptr_t scan(uintptr_t start, uintptr_t end, struct scan_request request,
                      struct range_visitor *visitor) {
    struct scan_run runs[BATCH];
    request.size = sizeof request;
    request.end = end;
    request.runs = (uintptr_t)runs;
    request.run_limit = BATCH;
    while (start < end) {
        request.start = start;
        long count = os_call(ioctl, page_map, SCAN_IOCTL, &request);
        if (count < 0) break;
        // NOLINTBEGIN(clang-analyzer-core.*): the kernel has filled in `count` runs.
        for (long index = 0; visitor && index < count; index++)
            visitor->visit(visitor, runs[index].start, runs[index].end);
        start = count < BATCH ? end : runs[BATCH - 1].end;
        // NOLINTEND(clang-analyzer-core.*)
    }
    return start;
}

static bool can_scan_past(uint64_t categories) {
    uintptr_t page = align_down((uintptr_t)&page_map, PAGE_BYTES);
    private_pages.inverted = private_pages.all_of = categories;
    return scan(page, page + PAGE_BYTES, private_pages, NULL) != page;
}

bool os_pages_prepare(void) {
    if ((page_map = os_file_descriptor(KEPT_PAGE_MAP)) >= 0) return can_scan;
    page_map = os_file_keep(KEPT_PAGE_MAP, OS_OPEN_UNSEEN(os_proc_open("pagemap")));
    can_scan = page_map >= 0 && (can_scan_past(IS_FILE | IS_ZERO_PAGE | IS_GUARD) ||
                                 can_scan_past(IS_FILE | IS_ZERO_PAGE));
    return can_scan;
}

bool os_page_is_tracked(uintptr_t page) {
    return can_scan && scan(page, page + PAGE_BYTES, written_pages, NULL) != page;
}

/* A way to ask about BATCH pages or fewer. It sets the low bit for each that is wanted. */
typedef bool page_query(uintptr_t start, size_t count, unsigned char *wanted);

static bool query_entries(uintptr_t start, size_t count, unsigned char *wanted, bool of_files) {
    uint64_t entries[BATCH] = {0};
    size_t bytes = count * sizeof *entries;
    if (os_call(pread64, page_map, entries, bytes, start / PAGE_BYTES * sizeof *entries) !=
        (long)bytes)
        return false;
    for (size_t page = 0; page < count; page++) {
        uint64_t entry = entries[page];
        wanted[page] = (entry >> ENTRY_PRESENT | entry >> ENTRY_SWAPPED) & 1 &&
                       !(entry >> ENTRY_GUARD & 1) && (entry >> ENTRY_FILE & 1) == of_files;
    }
    return true;
}

static bool query_private(uintptr_t start, size_t count, unsigned char *wanted) {
    return query_entries(start, count, wanted, false);
}

static bool query_files(uintptr_t start, size_t count, unsigned char *wanted) {
    return query_entries(start, count, wanted, true);
}

/* Asking costs a walk of the page tables, so it is done only if the system has anything in swap. */
bool os_pages_none_are_swapped(void) {
    struct sysinfo system = {0};
    if (os_call(sysinfo, &system) == 0 && system.freeswap == system.totalswap) return true;
    const char *totals = os_proc_read("smaps_rollup", NULL);
    uint64_t swapped;
    return totals && text_read_field(&totals, "\nSwap:", 10, &swapped) && !swapped;
}

static bool query_residence(uintptr_t start, size_t count, unsigned char *wanted) {
    return os_call(mincore, start, count * PAGE_BYTES, wanted) == 0;
}

static void visit_queried(uintptr_t start, uintptr_t end, page_query *query,
                          struct range_visitor *visitor) {
    uintptr_t run_start = start;
    while (start < end) {
        unsigned char wanted[BATCH] = {0};
        size_t count = min_size(BATCH, (end - start) / PAGE_BYTES);
        bool answered = query(start, count, wanted);
        for (size_t page = 0; page < count; page++, start += PAGE_BYTES) {
            if (!answered || wanted[page] & 1) continue;
            if (run_start < start) visitor->visit(visitor, run_start, start);
            run_start = start + PAGE_BYTES;
        }
    }
    if (run_start < end) visitor->visit(visitor, run_start, end);
}

/* Asks what is resident, since another process may have written a page that our page tables have
 * never held. A page that is not resident is empty only if nothing is in swap. That is asked
 * afterwards too, since a page may go there meanwhile, and cannot come back while the world is
 * stopped. */
void os_pages_visit_shared(uintptr_t start, uintptr_t end, struct range_visitor *visitor) {
    if (start >= end) return;
    bool is_trusted = os_pages_none_are_swapped();
    if (is_trusted) visit_queried(start, end, query_residence, visitor);
    if (!is_trusted || !os_pages_none_are_swapped()) visitor->visit(visitor, start, end);
}

void os_pages_visit_private(uintptr_t start, uintptr_t end, struct range_visitor *visitor) {
    if (can_scan) start = scan(start, end, private_pages, visitor);
    if (page_map >= 0)
        visit_queried(start, end, query_private, visitor);
    else
        os_pages_visit_shared(start, end, visitor);
}

void os_pages_visit_files(uintptr_t start, uintptr_t end, struct range_visitor *visitor) {
    if (page_map >= 0) visit_queried(start, end, query_files, visitor);
}

void os_pages_visit_written(uintptr_t start, uintptr_t end, struct range_visitor *visitor) {
    if (can_scan) start = scan(start, end, written_pages, visitor);
    if (start < end) visitor->visit(visitor, start, end);
}

size_t os_pages_absent_bytes(uintptr_t start, uintptr_t end, size_t limit) {
    size_t absent = 0;
    for (size_t count; start < end && absent <= limit; start += count * PAGE_BYTES) {
        unsigned char resident[BATCH] = {0};
        count = min_size(BATCH, (end - start) / PAGE_BYTES);
        query_residence(start, count, resident);
        for (size_t page = 0; page < count; page++) absent += resident[page] & 1 ? 0 : PAGE_BYTES;
    }
    return absent;
}

static size_t unreadable_page; /* its number: an address here would be a root */

void os_pages_note_unreadable(uintptr_t address) { STORE(unreadable_page, address / PAGE_BYTES); }

void os_pages_note_fault(uintptr_t address) {
    unsigned char resident = 0;
    long result = os_call(mincore, align_down(address, PAGE_BYTES), PAGE_BYTES, &resident);
    if (result == 0 ? resident & 1 : result != -ENOMEM) /* which is for an unmapped page */
        os_pages_note_unreadable(address);
}

const char *os_pages_take_faults(void) {
    size_t page = __atomic_exchange_n(&unreadable_page, 0, __ATOMIC_RELAXED);
    if (!page) return NULL;
    char name[48];
    text_format(name, sizeof name, "the page at %p", (void *)(page * PAGE_BYTES));
    return os_unseen(name, "is in use and cannot be read");
}

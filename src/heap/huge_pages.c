/* A huge fault is usually ten times cheaper than the 512 small ones that it replaces, but several
 * times dearer when the kernel must compact memory or a hypervisor must supply it. So each one is
 * timed, and a run of slow ones sends the heap back to small pages for a while. */
#include "heap/huge_pages.h"

#include "os/clock.h"

/* In a smaller heap the unused end of one huge page is too large a share. */
#define MIN_HEAP_BYTES (8 * MIB)

/* About what it costs to fault in a chunk by small pages. */
#define SMALL_FAULTS_COST (600 * (int64_t)MICROSECOND)
/* Each chunk passed over earns this, so slow faults add at most a tenth to the cost of growth. */
#define PASS_CREDIT (SMALL_FAULTS_COST / 10)
/* Past gains excuse a few slow faults, not a long run; one stall must not end huge pages for good.
 */
#define BALANCE_LIMIT (16 * SMALL_FAULTS_COST)

/* Pages looked at to judge whether a block was filled, and the most that such blocks can earn. */
enum { SAMPLES = 4 };
#define MAX_EARNED_BYTES (128 * MIB)

static bool enabled;
static size_t earned_bytes;
static int64_t balance; /* nanoseconds gained; a lost update only blurs the estimate */

void huge_pages_enable(void) { enabled = true; }

static void credit(int64_t nanoseconds) {
    int64_t sum = LOAD(balance) + nanoseconds;
    STORE(balance, sum > BALANCE_LIMIT    ? BALANCE_LIMIT
                   : sum < -BALANCE_LIMIT ? -BALANCE_LIMIT
                                          : sum);
}

bool huge_pages_offer(uintptr_t chunk_start) {
    if (!enabled || space_dirty_bytes() < MIN_HEAP_BYTES) return false;
    if (space_count_flag(PAGE_DIRTY, chunk_start, chunk_start + CHUNK_BYTES)) return false;
    if (LOAD(balance) < 0) {
        credit(PASS_CREDIT);
        return false;
    }
    uint64_t before = os_now();
    if (!os_memory_fault_huge_page(chunk_start)) return false;
    credit(SMALL_FAULTS_COST - (int64_t)(os_now() - before));
    return true;
}

static bool holds_data(uintptr_t page) {
    if (!os_memory_is_readable(page)) return false;
    const uint64_t *words = (const uint64_t *)page;
    for (size_t index = 0; index < PAGE_BYTES / sizeof *words; index++)
        if (words[index]) return true;
    return false;
}

void huge_pages_observe(uintptr_t start, uintptr_t end) {
    size_t size = end - start, earned = LOAD(earned_bytes), stride = size / (SAMPLES + 1);
    if (!enabled || size < 2 * CHUNK_BYTES || earned >= min_size(4 * size, MAX_EARNED_BYTES))
        return;
    /* An odd number of pages apart, so that touching one page in 2^n does not pass for filling. */
    stride = align_down(stride, 2 * PAGE_BYTES) + PAGE_BYTES;
    bool is_full = true;
    for (size_t sample = 1; sample <= SAMPLES && is_full; sample++)
        is_full = holds_data(start + sample * stride);
    STORE(earned_bytes, is_full ? min_size(earned + size, MAX_EARNED_BYTES) : 0);
}

void huge_pages_offer_block(uintptr_t start, uintptr_t end) {
    for (start = align_up(start, CHUNK_BYTES);
         start + CHUNK_BYTES <= end && LOAD(earned_bytes) >= CHUNK_BYTES; start += CHUNK_BYTES)
        if (huge_pages_offer(start))
            STORE(earned_bytes, excess_over(LOAD(earned_bytes), CHUNK_BYTES));
}
